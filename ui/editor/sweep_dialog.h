// The dialog that sets up a sweep: values for a few settings, and one run for each combination.
#pragma once

#include <functional>

class QWidget;

namespace reins::app {
class ConfigDraft;
}

namespace reins::ui {

// Proposes three learning rates and three seeds, unless the draft has a sweep already. Writes the values into
// the draft, and then calls `queue` if the user chose to queue the runs at once.
void ask_for_sweep(QWidget* parent, app::ConfigDraft& draft, const std::function<void()>& queue);

}  // namespace reins::ui
