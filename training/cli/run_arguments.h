// Lets every command's RUN argument name a checkpoint, as RUN@40 or RUN@best.
#pragma once

namespace CLI {
class App;
}

namespace reins {

// Call after all commands have been added. A command with --step receives the step there, as a number. Any
// other command that only reads receives the run, and one that changes the whole run is refused.
void accept_checkpoint_names(CLI::App& app);

}  // namespace reins
