// The self-tests of `reins doctor`, in which real ranks train a tiny model for one step.
#pragma once

#include <vector>

#include "cli/doctor/findings.h"

namespace reins {

// Checks that the all-reduced gradient matches a single CPU rank's. Uses every GPU, or two CPU ranks if there
// is none, and times out after `seconds`. Returns findings for the all-reduce and for NCCL.
std::vector<Finding> test_all_reduce(const Machine& machine, double seconds);
// Reports which backend a bfloat16 run gets. Empty if no GPU could use the `cuda` backend.
std::vector<Finding> test_cuda_backend(const Machine& machine, double seconds);

}  // namespace reins
