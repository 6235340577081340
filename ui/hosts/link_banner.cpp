#include "ui/hosts/link_banner.h"

#include "app/run/attached_run.h"
#include "ui/widgets/banner.h"

namespace reins::ui {

QWidget* make_link_banner(app::AttachedRun& run) {
    auto* banner = new Banner("Try now");
    banner->setObjectName("link");
    QObject::connect(banner, &Banner::action_triggered, &run, &app::AttachedRun::reconnect_now);
    QObject::connect(&run, &app::AttachedRun::link_changed, banner, [banner, &run] {
        const app::LinkState& link = run.link();
        const bool waits_for_user = link.kind == app::LinkState::Kind::NeedsUser;
        QString message = link.error;
        if (!message.isEmpty() && run.is_live()) message += " The run does not depend on the connection.";
        if (!message.isEmpty() && !waits_for_user) message += " Reins keeps trying, and will catch up.";
        banner->show_message(message, waits_for_user ? Banner::Level::Error : Banner::Level::Warning);
        banner->set_action_visible(link.kind != app::LinkState::Kind::Connecting);
    });
    return banner;
}

}  // namespace reins::ui
