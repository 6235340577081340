// The steps of starting a run that other commands share with `train`.
#pragma once

#include "control/runs/run_setup.h"

namespace reins {

// Throws unless the plan can be carried out.
RunPlan accepted(RunPlan plan);

// Returns twice: once the run can be reached, and in a child process, with its exit status, when it has
// ended.
int supervise_detached(PreparedRun prepared);

}  // namespace reins
