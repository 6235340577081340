// Writes a report on some runs, on any hosts, to a file on this machine.
#pragma once

#include <vector>

#include "app/window/run_list.h"

class QWidget;

namespace reins::ui {

// Asks for the file, writes it, and offers to open it.
void ask_for_report(QWidget* parent, const std::vector<app::RunAddress>& runs);

}  // namespace reins::ui
