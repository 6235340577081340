// One rank's peak memory, from the tensors that each phase of a step holds.
#pragma once

#include "control/memory/workload.h"
#include "control/preflight/machine.h"
#include "schema/ranks/token_budget.h"

namespace reins {

// The workload must have a policy and rows, and the layout a device.
MemoryParts estimate_rank_memory(const Config& config, const Layout& layout, const Workload& workload,
                                 TokenBudget budget);

// The peak of generation alone, had the rollouts use for all of the budget's pool.
int64_t estimate_with_full_pool(const Config& config, const Layout& layout, const Workload& workload,
                                TokenBudget budget);

// Whether a rank may hold a snapshot for a checkpoint while it trains on. On the CPU the estimate then counts
// it.
bool saves_in_background(const Config& config, const Layout& layout, const Workload& workload);

}  // namespace reins
