// The steps of starting a run that other commands share with `train`.
#pragma once

#include "control/runs/run_setup.h"

namespace reins {

// Returns `plan`, or throws InputError if it has errors.
RunPlan require_valid_plan(RunPlan plan);

// Forks, and so returns twice: in the parent once the run accepts commands, and in the child, with the run's
// exit status, once the run has ended.
int supervise_detached(PreparedRun prepared);

}  // namespace reins
