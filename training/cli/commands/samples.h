// `reins samples`, `reins rescore` and `reins reweight`, which register their own flags.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace reins {

// Parsing sets `chosen` to the command's action.
void add_samples_command(CLI::App& app, std::function<int()>& chosen);
void add_reweight_command(CLI::App& app, std::function<int()>& chosen);
void add_rescore_command(CLI::App& app, std::function<int()>& chosen);

}  // namespace reins
