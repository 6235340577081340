// What a run's rollouts need from one rank's KV pool. Token counts are rounded up to whole pages.
#pragma once

#include <vector>

#include "control/memory/workload.h"

namespace reins {

struct PoolDemand {
    int64_t rows = 0;     // sequences that decode concurrently, if the pool holds them
    int64_t tokens = 0;   // their tokens: each group's prompt once, and each response at its limit
    int64_t longest = 0;  // the tokens of the longest single sequence
};

// The rollouts of the training step and of the eval sets. Empty if the run never generates.
std::vector<Workload::Rollout> rollouts_of(const Config& config, const Workload& workload);

PoolDemand pool_demand(const Config& config, const Layout& layout, const Workload::Rollout& rollout);
// The maximum of each count over all rollouts.
PoolDemand greatest_pool_demand(const Config& config, const Layout& layout, const Workload& workload);

}  // namespace reins
