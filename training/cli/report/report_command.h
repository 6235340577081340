// `reins report`.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace reins {

// Parsing sets `chosen` to the command's action.
void add_report_command(CLI::App& app, std::function<int()>& chosen);

}  // namespace reins
