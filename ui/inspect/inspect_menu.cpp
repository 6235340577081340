#include "ui/inspect/inspect_menu.h"

#include <QMenu>

#include "ui/inspect/blind_window.h"
#include "ui/inspect/chat_window.h"
#include "ui/inspect/follow_window.h"
#include "ui/inspect/rescore_window.h"
#include "ui/samples/sample_detail.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {
namespace {

app::SharedSample sample_in_view(const QWidget& view) {
    const auto* detail = view.findChild<SampleDetail*>();
    return detail != nullptr && detail->isVisible() ? detail->shown() : nullptr;
}

}  // namespace

QList<QAction*> fill_inspect_menu(QMenu* menu, QAction* chat, const std::function<InspectedRun()>& shown) {
    const auto add = [&](const char* title, const char* keys, void (*open)(InspectedRun)) {
        menu->addAction(title, QKeySequence(keys), menu, [shown, open] { open(shown()); });
    };
    add("&Follow an eval prompt…", "Ctrl+H",
        [](InspectedRun it) { FollowWindow::open(it.run, &it.view, sample_in_view(it.view)); });
    menu->addAction(chat);
    QObject::connect(chat, &QAction::triggered, menu, [shown] {
        const InspectedRun it = shown();
        ChatWindow::open(it.run, &it.view, sample_in_view(it.view));
    });
    add("&Rescore with other rewards…", "Ctrl+Shift+R", [](InspectedRun it) {
        with_trust(&it.view, it.run, [it] { RescoreWindow::open(it.run, &it.view); });
    });
    add("&Blind A/B comparison…", "Ctrl+B", [](InspectedRun it) { BlindWindow::open(it.run, &it.view); });
    QList<QAction*> actions = menu->actions();
    actions.removeOne(chat);
    return actions;
}

}  // namespace reins::ui
