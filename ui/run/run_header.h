// The top of the run view: name, state, progress and the run's buttons.
#pragma once

#include <QWidget>

class QLabel;
class QProgressBar;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class StateBadge;
class ElidedLabel;

class RunHeader : public QWidget {
    Q_OBJECT

public:
    // `follow_up` is shown once the run has finished.
    RunHeader(app::AttachedRun& run, const QList<QAction*>& actions, QWidget* follow_up);

private:
    void show_status();

    app::AttachedRun& run_;
    QWidget* follow_up_;
    QList<QWidget*> buttons_;
    QLabel* name_;
    QLabel* watched_;  // replaces the buttons
    StateBadge* state_;
    ElidedLabel* summary_;
    QProgressBar* progress_;
};

}  // namespace reins::ui
