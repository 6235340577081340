// `reins tag`, which shows, adds and removes a run's tags.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace reins {

// Parsing sets `chosen` to the command's action.
void add_tag_command(CLI::App& app, std::function<int()>& chosen);

}  // namespace reins
