// Everything that can be known before training. `reins check` prints it, and `reins train` acts on it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "contract/run_plan.h"

namespace reins {

struct Preflight {
    RunPlan plan;                 // of use only if there is no error among its problems
    int64_t memory_per_rank = 0;  // 0 if it cannot be told
};

// Fetches models' descriptions and tokenizers, but no weights. `pinned` holds a resumed run's models, whose
// revisions stand while their settings do.
Preflight preflight(const Json& document, const PlannedModels& pinned = {});

// The same for the rewards alone, as `reins score` needs them: on the CPU, with no look at the data.
RunPlan preflight_rewards(const Json& document, const PlannedModels& pinned);

}  // namespace reins
