// One sample in full: the texts of each generation pass or of its preference pair, token by token, beside its
// stats.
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

class ConversationText;
class LongText;
class StateBadge;
class PairTexts;
class SampleSidePanel;
class TokenBar;

class SampleDetail : public QWidget {
    Q_OBJECT

public:
    explicit SampleDetail(app::AttachedRun& run);

    // Null clears the view. The full record is requested from the sample service.
    void show_sample(const app::Sample* sample);
    // Null while no sample is shown.
    const app::SharedSample& shown() const { return shown_; }

private:
    struct PassWidgets {
        QWidget* box;
        QLabel* title;
        QLabel* response_title;
        StateBadge* selected;
        StateBadge* scored;
        StateBadge* trained;
        LongText* prompt;
        ConversationText* response;
    };

    PassWidgets make_pass(int pass);
    void open(const QString& id);
    void show_full(const app::SharedSample& full, const QString& placeholder = {});
    void show_pass(const PassWidgets& pass, const app::FullSample* record, bool has_two_passes);

    app::AttachedRun& run_;
    QString requested_id_;
    app::SharedSample shown_;
    std::unique_ptr<QObject> request_context_;
    QTimer loading_timer_;
    QPushButton* group_;
    QPushButton* follow_;
    QPushButton* chat_;
    std::array<PassWidgets, 2> passes_;
    PairTexts* pair_;
    SampleSidePanel* side_;
    TokenBar* bar_;
};

}  // namespace reins::ui
