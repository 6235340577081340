// What a run's rollouts ask of one rank's KV pool. All counts are in tokens, rounded up to whole pages.
#pragma once

#include <vector>

#include "control/memory/workload.h"

namespace reins {

struct PoolDemand {
    int64_t rows = 0;     // sequences that decode at once, where the pool holds them
    int64_t tokens = 0;   // of those: each group's prompt once, and each response at its limit
    int64_t longest = 0;  // of a single sequence
};

// The training step's, and those of the eval sets. Empty if the run never generates.
std::vector<Workload::Rollout> rollouts_of(const Config& config, const Workload& workload);

PoolDemand pool_demand(const Config& config, const Layout& layout, const Workload::Rollout& rollout);
// The greatest of each count, over all rollouts.
PoolDemand greatest_pool_demand(const Config& config, const Layout& layout, const Workload& workload);

}  // namespace reins
