// One sample in full: the texts of each pass or of its pair, and beside them its figures and columns.
#pragma once

#include <QWidget>
#include <array>

class QLabel;
class QPlainTextEdit;

namespace reins::app {
struct Sample;
class SampleTable;
}  // namespace reins::app

namespace reins::ui {

class MarkLabel;
class PairTexts;
class SampleFacts;

class SampleDetail : public QWidget {
    Q_OBJECT

public:
    explicit SampleDetail(const app::SampleTable& samples);

    // Null for none. It must be one of the table's.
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
    void show_marks();

    const app::SampleTable& samples_;
    const app::Sample* sample_ = nullptr;
    std::array<Pass, 2> passes_;
    PairTexts* pair_;
    QLabel* title_;
    SampleFacts* facts_;
};

}  // namespace reins::ui
