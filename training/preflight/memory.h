// One rank's peak memory, from the tensors that each phase of a step holds.
#pragma once

#include "preflight/machine.h"
#include "preflight/workload.h"

namespace reins {

// The workload must have a policy and rows, and the layout a device.
MemoryParts estimate_rank_memory(const Config& config, const Layout& layout, const Workload& workload);

}  // namespace reins
