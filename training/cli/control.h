// Sends commands to a live run, over its socket or, from another machine, through its folder.
#pragma once

#include <functional>

#include "schema/run/run_folder.h"

namespace reins {

// Sends `command`, then returns the first status that satisfies `done`, or the run's final status.
// The status has pid 0 if the supervisor is on another machine. Only the `set` command uses `settings`.
// Throws InputError if the run is not live or rejects the command.
Status command_run(const RunFolder& folder, const std::string& command,
                   const std::function<bool(const Status&)>& done, const Json& settings = nullptr);

// Returns when the process has ended.
void wait_for_exit(int pid);

}  // namespace reins
