// The Inspect menu: tools for the shown run's samples and checkpoints.
#pragma once

#include <functional>

class QMenu;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class RunActions;
class RunView;

struct InspectedRun {
    app::AttachedRun& run;
    RunView& view;
};

void fill_inspect_menu(QMenu* menu, const RunActions& actions, const std::function<InspectedRun()>& shown);

}  // namespace reins::ui
