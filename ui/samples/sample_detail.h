// One sample in full: the texts of each pass or of its pair, token by token, and beside them its figures.
#pragma once

#include <QTimer>
#include <QWidget>
#include <array>
#include <memory>

#include "app/samples/full_sample.h"

class QLabel;
class QPushButton;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class LongText;
class MarkLabel;
class PairTexts;
class SampleSide;
class TokenBar;
class TokenText;

class SampleDetail : public QWidget {
    Q_OBJECT

public:
    explicit SampleDetail(app::AttachedRun& run);

    // Null for none. It asks for the whole record itself.
    void show_sample(const app::Sample* sample);
    // Null while none is shown.
    const app::SharedSample& shown() const { return shown_; }

private:
    struct Pass {
        QWidget* box;
        QLabel* title;
        QLabel* response_title;
        MarkLabel* selected;
        MarkLabel* scored;
        MarkLabel* trained;
        LongText* prompt;
        TokenText* response;
    };

    Pass make_pass(int pass);
    void open(const QString& id);
    void show_full(const app::SharedSample& full, const QString& in_its_place = {});
    void show_pass(const Pass& pass, const app::FullSample* record, bool of_two);

    app::AttachedRun& run_;
    QString wanted_;
    app::SharedSample shown_;
    std::unique_ptr<QObject> asking_;
    QTimer slow_;
    QPushButton* follow_;
    QPushButton* try_;
    std::array<Pass, 2> passes_;
    PairTexts* pair_;
    SampleSide* side_;
    TokenBar* bar_;
};

}  // namespace reins::ui
