// Commands to a live run, over its socket or, from another machine, through its folder.
#pragma once

#include <functional>

#include "schema/run/run_folder.h"

namespace reins {

// Sends the command, and returns the first status after it that `done` accepts, or the run's last.
// Its pid is 0 if the supervisor is on another machine. Throws InputError if the run is not live or refuses.
// Only `set` has `settings`.
Status command_run(const RunFolder& named, const std::string& command,
                   const std::function<bool(const Status&)>& done, const Json& settings = nullptr);

// Returns when the process has ended.
void wait_for_exit(int pid);

}  // namespace reins
