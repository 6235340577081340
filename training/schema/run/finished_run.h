// What a new run needs to know about a finished run to build on it.
#pragma once

#include "schema/replies/picker_replies.h"
#include "schema/run/run_folder.h"

namespace reins {

// Throws if the run cannot be read.
FinishedRun describe_finished_run(const RunFolder& run);
// Describes each of the user's finished runs that can be read, newest first.
std::vector<FinishedRun> describe_finished_runs();

}  // namespace reins
