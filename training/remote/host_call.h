// `reins --host NAME COMMAND …`: a command on another machine, with the files that it needs from this one.
#pragma once

#include <string>
#include <vector>

namespace reins {

// `arguments` start with --host. Gives the command's exit status, kHostUnreachable or kHostUnusable.
int call_host(std::vector<std::string> arguments);

}  // namespace reins
