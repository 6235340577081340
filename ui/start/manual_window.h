// A window that shows the installed manual, and follows the links between its pages.
#pragma once

class QWidget;

namespace reins::ui {

// Raises the window if it is open already.
void show_manual(QWidget* parent);

}  // namespace reins::ui
