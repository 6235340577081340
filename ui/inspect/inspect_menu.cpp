#include "ui/inspect/inspect_menu.h"

#include <QMenu>

#include "ui/curves/curves_page.h"
#include "ui/inspect/blind_window.h"
#include "ui/inspect/chat_window.h"
#include "ui/inspect/follow_window.h"
#include "ui/inspect/rescore_window.h"
#include "ui/run/run_actions.h"
#include "ui/run/run_view.h"
#include "ui/samples/sample_detail.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {
namespace {

app::SharedSample sample_in_view(const QWidget& view) {
    const auto* detail = view.findChild<SampleDetail*>();
    return detail != nullptr && detail->isVisible() ? detail->shown() : nullptr;
}

}  // namespace

void fill_inspect_menu(QMenu* menu, const RunActions& actions, const std::function<InspectedRun()>& shown) {
    const auto add = [&](QAction* action, void (*open)(InspectedRun)) {
        menu->addAction(action);
        QObject::connect(action, &QAction::triggered, menu, [shown, open] { open(shown()); });
    };
    add(actions.explain(),
        [](InspectedRun it) { it.view.explain_step(it.view.findChild<CurvesPage*>()->chosen_step()); });
    add(actions.follow(),
        [](InspectedRun it) { FollowWindow::open(it.run, &it.view, sample_in_view(it.view)); });
    add(actions.chat(), [](InspectedRun it) { ChatWindow::open(it.run, &it.view, sample_in_view(it.view)); });
    add(actions.rescore(), [](InspectedRun it) {
        with_trust(&it.view, it.run, [it] { RescoreWindow::open(it.run, &it.view); });
    });
    add(actions.blind(), [](InspectedRun it) { BlindWindow::open(it.run, &it.view); });
}

}  // namespace reins::ui
