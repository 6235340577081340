// Reports that the connection to the shown run is down, so that stale metrics are not mistaken for current
// ones.
#pragma once

#include <QWidget>

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

QWidget* make_link_banner(app::AttachedRun& run);

}  // namespace reins::ui
