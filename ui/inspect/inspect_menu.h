// The Inspect menu: tools for the shown run's samples and checkpoints.
#pragma once

#include <QList>
#include <functional>

class QAction;
class QMenu;
class QWidget;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

struct InspectedRun {
    app::AttachedRun& run;
    QWidget& view;
};

// Returns the actions that must be enabled only while a run is shown. The owner of `chat` enables it.
QList<QAction*> fill_inspect_menu(QMenu* menu, QAction* chat, const std::function<InspectedRun()>& shown);

}  // namespace reins::ui
