// One sample in full: its figures, its prompt and its response.
#pragma once

#include <QWidget>

class QFormLayout;
class QLabel;
class QPlainTextEdit;

namespace reins::app {
struct Sample;
}

namespace reins::ui {

class SampleDetail : public QWidget {
    Q_OBJECT

public:
    SampleDetail();

    // Null for none.
    void show_sample(const app::Sample* sample);

private:
    QLabel* title_;
    QFormLayout* figures_;
    QPlainTextEdit* prompt_;
    QPlainTextEdit* response_;
};

}  // namespace reins::ui
