// Preflight for runs that may wait in the queue: each run of a sweep, and runs whose parents are unfinished.
#pragma once

#include <vector>

#include "control/preflight/preflight.h"
#include "control/queue/entries.h"
#include "control/queue/sweep.h"

namespace reins {

struct CheckedRun {
    Json config;
    std::vector<ParentRun> parents;
    Preflight result;
};

struct CheckedRuns {
    std::vector<CheckedRun> runs;
    // Each is reported once, and names the affected runs unless all are affected.
    std::vector<Problem> problems;
};

// All of the runs get the same commit of a hub model.
CheckedRuns check_runs(const std::vector<SweptRun>& runs, PreflightOptions options);

}  // namespace reins
