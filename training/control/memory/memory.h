// One rank's peak memory, from the tensors that each phase of a step holds.
#pragma once

#include "control/memory/workload.h"
#include "control/preflight/machine.h"
#include "schema/ranks/token_budget.h"

namespace reins {

// The workload must have a policy and rows, and the layout a device.
MemoryParts estimate_rank_memory(const Config& config, const Layout& layout, const Workload& workload,
                                 TokenBudget budget);

// The peak of generation alone, if the rollouts filled the budget's entire KV pool.
int64_t estimate_with_full_pool(const Config& config, const Layout& layout, const Workload& workload,
                                TokenBudget budget);

// Whether a rank may hold a checkpoint snapshot while training continues. On the CPU the estimate then
// includes the snapshot.
bool saves_in_background(const Config& config, const Layout& layout, const Workload& workload);

}  // namespace reins
