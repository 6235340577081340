#include "ui/run/follow_up_button.h"

#include <QMenu>

#include "app/widgets/formatting.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

FollowUpButton::FollowUpButton(app::Host host, QString folder)
    : QPushButton(make_icon(Icon::Plus), "Build on it"),
      host_(std::move(host)),
      folder_(std::move(folder)),
      menu_(new QMenu(this)) {
    setObjectName("build on it");
    setToolTip("Open the form for a new run that uses this run's model");
    setFocusPolicy(Qt::TabFocus);
    setAutoDefault(true);
    connect(this, &QPushButton::clicked, this, &FollowUpButton::show_menu);
    hide();
}

void FollowUpButton::show_menu() {
    app::request_finished_run(
        host_, this, folder_,
        [this](const FinishedRun& run) {
            menu_->clear();
            for (const app::FollowUp& each : app::follow_ups(run))
                menu_->addAction(each.title, this, [this, each] { emit selected(each); });
            popup_below(menu_, this);
        },
        [this](const QString& message) {
            menu_->clear();
            menu_->addAction(app::one_line("This run's model cannot be read. " + message))->setEnabled(false);
            popup_below(menu_, this);
        });
}

}  // namespace reins::ui
