// A metric's name for people, the same in the window's tables and plots and in a report.
#pragma once

#include <string>
#include <string_view>

namespace reins {

// "Reward", "Eval reward" or "Eval correct, hard". A metric that Reins does not know keeps its name.
std::string metric_title(std::string_view name);

}  // namespace reins
