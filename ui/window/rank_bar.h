// The status bar's content: the state of each rank, and their total speed and memory.
#pragma once

#include <QWidget>

class QHBoxLayout;
class QLabel;

namespace reins {
struct Status;
}

namespace reins::ui {

class StateBadge;

class RankBar : public QWidget {
    Q_OBJECT

public:
    RankBar();

    void show_status(const Status& status);

private:
    QHBoxLayout* row_;
    QList<StateBadge*> labels_;
    QLabel* totals_;
};

}  // namespace reins::ui
