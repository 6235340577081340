// Over the form of a fork: the checkpoint that it starts from, and what cannot change.
#pragma once

#include <QFrame>

#include "app/editor/fork_plan.h"

class QLabel;

namespace reins::ui {

class Choice;

// It is hidden until it is shown a plan.
class ForkStrip : public QFrame {
    Q_OBJECT

public:
    ForkStrip();

    const app::ForkPlan& plan() const { return plan_; }
    void show_plan(const app::ForkPlan& plan);

signals:
    // The user has picked another checkpoint.
    void plan_changed(const reins::app::ForkPlan& plan);
    void scratch_wanted();
    void refused(const QString& message);

private:
    app::ForkPlan plan_;
    Choice* steps_;
    QLabel* onward_;
    QLabel* fixed_;
};

}  // namespace reins::ui
