// On a finished run: the menu of new runs that can start from it.
#pragma once

#include <QPushButton>

#include "app/editor/finished_runs.h"

namespace reins::ui {

class FollowUpButton : public QPushButton {
    Q_OBJECT

public:
    FollowUpButton(app::Host host, QString folder);

signals:
    void chosen(const reins::app::FollowUp& follow_up);

private:
    void offer();

    app::Host host_;
    QString folder_;
    QMenu* menu_;
};

}  // namespace reins::ui
