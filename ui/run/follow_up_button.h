// A finished run's button, with a menu of new runs that can start from its model.
#pragma once

#include <QPushButton>

#include "app/editor/finished_runs.h"

namespace reins::ui {

class FollowUpButton : public QPushButton {
    Q_OBJECT

public:
    FollowUpButton(app::Host host, QString folder);

signals:
    void selected(const reins::app::FollowUp& follow_up);

private:
    void show_menu();

    app::Host host_;
    QString folder_;
    QMenu* menu_;
};

}  // namespace reins::ui
