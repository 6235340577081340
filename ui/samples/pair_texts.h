// A preference pair: its prompt and margin, over its chosen and its rejected text side by side.
#pragma once

#include <QWidget>
#include <array>

class QLabel;
class QPlainTextEdit;

namespace reins::app {
struct Sample;
}

namespace reins::ui {

class MarkLabel;

class PairTexts : public QWidget {
public:
    PairTexts();

    // `other` is null until its record has arrived.
    void show_pair(const app::Sample& selected, const app::Sample* other);

private:
    QPlainTextEdit* prompt_;
    MarkLabel* margin_;
    std::array<QPlainTextEdit*, 2> texts_;  // chosen, rejected
    std::array<QLabel*, 2> rewards_{};
};

}  // namespace reins::ui
