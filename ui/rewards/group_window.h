// The window that shows a sample's whole group side by side.
#pragma once

#include "ui/inspect/inspect_window.h"

namespace reins::ui {

class GroupWindow : public InspectWindow {
    Q_OBJECT

public:
    // `sample` is the id of any of the group's samples.
    GroupWindow(app::AttachedRun& run, const QString& sample, QWidget* owner);
};

}  // namespace reins::ui
