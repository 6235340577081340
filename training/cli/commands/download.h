// `reins --host NAME download`, and the internal `reins send` that it starts on the host.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace reins {

// Parsing sets `chosen` to the command's action. It reads the option --host of `app`.
void add_download_commands(CLI::App& app, std::function<int()>& chosen);

}  // namespace reins
