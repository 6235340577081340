// One sample in full: the texts of each pass or of its pair, and beside them its figures and columns.
#pragma once

#include <QWidget>
#include <array>

#include "app/run_records.h"

class QLabel;
class QPlainTextEdit;

namespace reins::app {
class AttachedRun;
class SampleService;
}  // namespace reins::app

namespace reins::ui {

class MarkLabel;
class PairTexts;
class SampleFacts;

class SampleDetail : public QWidget {
    Q_OBJECT

public:
    explicit SampleDetail(app::AttachedRun& run);

    // Null for none.
    void show_sample(const app::Sample* sample);

private:
    struct Pass {
        QWidget* box;
        QLabel* title;
        QLabel* response_title;
        MarkLabel* selected;
        MarkLabel* scored;
        MarkLabel* trained;
        QPlainTextEdit* prompt;
        QPlainTextEdit* response;
    };

    static Pass make_pass(int pass);
    void show_texts();
    void show_marks();

    app::SampleService& service_;
    int64_t ticket_ = 0;
    std::optional<app::Sample> sample_;
    std::optional<app::Sample> other_;  // its other pass, or its pair's other text
    std::array<Pass, 2> passes_;
    PairTexts* pair_;
    QLabel* title_;
    SampleFacts* facts_;
};

}  // namespace reins::ui
