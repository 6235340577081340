// `reins checkpoints` and `reins delete-checkpoint`.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace reins {

// Parsing one of the commands sets `chosen` to its action.
void add_checkpoint_commands(CLI::App& app, std::function<int()>& chosen);

}  // namespace reins
