// The top of the run view: name, state, progress and the run's buttons.
#pragma once

#include <QWidget>

class QProgressBar;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class MarkLabel;
class TextLine;

class RunHeader : public QWidget {
    Q_OBJECT

public:
    RunHeader(app::AttachedRun& run, const QList<QAction*>& actions);

private:
    void show_status();

    app::AttachedRun& run_;
    MarkLabel* state_;
    TextLine* words_;
    QProgressBar* progress_;
};

}  // namespace reins::ui
