// The status bar's content: every rank at a glance, and their speed and memory together.
#pragma once

#include <QWidget>

class QHBoxLayout;
class QLabel;

namespace reins {
struct Status;
}

namespace reins::ui {

class MarkLabel;

class RankBar : public QWidget {
    Q_OBJECT

public:
    RankBar();

    void show_status(const Status& status);

private:
    QHBoxLayout* row_;
    QList<MarkLabel*> labels_;
    QLabel* totals_;
};

}  // namespace reins::ui
