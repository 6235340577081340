// Explains a training step: says what the replay will cost, runs it, and shows the result.
#pragma once

#include "ui/inspect/inspect_window.h"

class QProgressBar;
class QPushButton;
class QSpinBox;

namespace reins::app {
class StepExplainer;
}

namespace reins::ui {

class Banner;
class ExplanationView;
class NoticeStack;

class ExplainWindow : public InspectWindow {
    Q_OBJECT

public:
    // Shows itself.
    ExplainWindow(app::AttachedRun& run, int step, QWidget* owner);

signals:
    void fork_without_requested(const QList<qint64>& rows, int before);
    void samples_requested(int step);

private:
    void show_state();

    app::StepExplainer* explainer_;
    QSpinBox* step_;
    QPushButton* start_;
    QProgressBar* progress_;
    Banner* mismatch_;
    ExplanationView* view_;
    NoticeStack* results_;
};

}  // namespace reins::ui
