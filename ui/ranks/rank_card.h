// One rank: its state, what it is doing, its speed and its memory.
#pragma once

#include <QFrame>

class QLabel;

namespace reins {
struct RankStatus;
}

namespace reins::ui {

class MarkLabel;
class TextLine;

class RankCard : public QFrame {
    Q_OBJECT

public:
    explicit RankCard(int rank);

    void show_rank(const RankStatus& rank);

signals:
    void output_wanted();

private:
    MarkLabel* state_;
    TextLine* process_;
    QLabel* phase_;
    QLabel* speed_;
    QLabel* memory_;
    QLabel* peak_;
    TextLine* collective_;
};

}  // namespace reins::ui
