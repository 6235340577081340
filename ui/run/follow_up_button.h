// An ended run's button, with a menu of new runs that can start from its model.
#pragma once

#include <QPushButton>

#include "app/editor/finished_runs.h"
#include "app/run/attached_run.h"

namespace reins::ui {

class FollowUpButton : public QPushButton {
    Q_OBJECT

public:
    explicit FollowUpButton(const app::AttachedRun& run);

signals:
    void selected(const reins::app::FollowUp& follow_up);

private:
    void request_follow_ups();
    void show_menu(const std::vector<app::FollowUp>& follow_ups);

    const app::AttachedRun& run_;
    QMenu* menu_;
};

}  // namespace reins::ui
