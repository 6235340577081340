// Says that the link to the shown run is down, so that old figures are not taken for new ones.
#pragma once

#include <QWidget>

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

QWidget* make_link_banner(app::AttachedRun& run);

}  // namespace reins::ui
