// The best and the worst sample of the step at the cursor.
#pragma once

#include <QFrame>
#include <array>

class QLabel;

namespace reins::app {
class SampleTable;
}

namespace reins::ui {

class TextLine;

class ExtremesCard : public QFrame {
    Q_OBJECT

public:
    ExtremesCard();

    void show_step(int step, const app::SampleTable& samples);

signals:
    void samples_wanted();

private:
    QLabel* title_;
    std::array<QLabel*, 2> rewards_{};
    std::array<TextLine*, 2> texts_{};
};

}  // namespace reins::ui
