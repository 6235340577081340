// `reins --host NAME COMMAND …`: runs a command on a remote host, with the local files that it needs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "schema/hosts/hosts.h"

namespace reins {

// Reads a local configuration with each --set applied, as the command would on this machine.
using ConfigLoader =
    std::function<Json(const std::string& name, const std::vector<std::string>& assignments)>;

// Calls `use` with the saved host of that name. Prints a HostFailure that it throws, and returns its status.
int with_host(const std::string& name, const std::function<int(const SavedHost&)>& use);

// `arguments` start with --host. Returns the command's exit status, kHostUnreachable or kHostUnusable.
int call_host(std::vector<std::string> arguments, const ConfigLoader& load);

}  // namespace reins
