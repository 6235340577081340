// `reins explain`: which samples, prompts and rewards caused a step's update, and what the step taught.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace reins {

// Parsing sets `chosen` to the command's action.
void add_explain_command(CLI::App& app, std::function<int()>& chosen);

}  // namespace reins
