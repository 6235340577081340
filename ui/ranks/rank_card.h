// One rank: its state, what it is doing, its speed, its memory and its GPU.
#pragma once

#include <QFrame>

class QLabel;
class QPushButton;

namespace reins {
struct RankStatus;
}

namespace reins::ui {

class StateBadge;
class ElidedLabel;

class RankCard : public QFrame {
    Q_OBJECT

public:
    RankCard();

    void show_rank(const RankStatus& rank);

signals:
    void output_requested(int rank);

private:
    void show_gpu(const RankStatus& rank);

    int rank_ = 0;
    QLabel* name_;
    QPushButton* output_;
    StateBadge* state_;
    ElidedLabel* process_;
    QLabel* phase_;
    QLabel* speed_;
    QLabel* memory_;
    QLabel* peak_;
    QWidget* gpu_;
    QLabel* utilization_;
    QLabel* temperature_;
    QLabel* power_;
    QLabel* capacity_;
    ElidedLabel* collective_;
};

}  // namespace reins::ui
