#include "ui/hosts/link_banner.h"

#include "app/run/attached_run.h"
#include "ui/widgets/banner.h"

namespace reins::ui {

QWidget* make_link_banner(app::AttachedRun& run) {
    auto* banner = new Banner("Try now");
    banner->setObjectName("link");
    QObject::connect(banner, &Banner::action_chosen, &run, &app::AttachedRun::try_link_now);
    QObject::connect(&run, &app::AttachedRun::link_changed, banner, [banner, &run] {
        const app::LinkState& link = run.link();
        const bool waits_for_user = link.kind == app::LinkState::Kind::ShutOut;
        QString words = link.trouble;
        if (!words.isEmpty() && run.is_live()) words += " The run does not depend on the link.";
        if (!words.isEmpty() && !waits_for_user) words += " Reins keeps trying, and will catch up.";
        banner->say(words, waits_for_user ? Banner::Level::Error : Banner::Level::Warning);
        banner->offer_action(link.kind != app::LinkState::Kind::Connecting);
    });
    return banner;
}

}  // namespace reins::ui
