// `reins samples` and `reins rescore`, which have many flags and register them themselves.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace reins {

// Parsing sets `chosen` to the command's action.
void add_samples_command(CLI::App& app, std::function<int()>& chosen);
void add_rescore_command(CLI::App& app, std::function<int()>& chosen);

}  // namespace reins
