// The strip above a fork's form: the checkpoint that the fork starts from.
#pragma once

#include <QFrame>

#include "app/editor/fork_plan.h"

class QLabel;

namespace reins::ui {

class ComboBox;

// Hidden until the draft is a fork.
class ForkStrip : public QFrame {
    Q_OBJECT

public:
    ForkStrip();

    const app::ForkPlan& plan() const { return plan_; }
    void show_plan(const app::ForkPlan& plan);
    // `rows` is the form's data.exclude_rows.
    void show_excluded_rows(const Json& rows);

signals:
    // The user has picked another checkpoint.
    void plan_changed(const reins::app::ForkPlan& plan);
    void from_scratch_requested();
    void refused(const QString& message);

private:
    app::ForkPlan plan_;
    ComboBox* steps_;
    QLabel* continuation_;
    QLabel* excluded_;
};

}  // namespace reins::ui
