// `reins --host NAME COMMAND …`: a command on another machine, with the files that it needs from this one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// Reads a configuration of this machine, with each --set applied, as the command would here.
using ConfigLoader =
    std::function<Json(const std::string& name, const std::vector<std::string>& assignments)>;

// `arguments` start with --host. Gives the command's exit status, kHostUnreachable or kHostUnusable.
int call_host(std::vector<std::string> arguments, const ConfigLoader& load);

}  // namespace reins
