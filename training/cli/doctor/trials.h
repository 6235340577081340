// What `reins doctor` learns from real ranks, which share one step of a tiny model.
#pragma once

#include <vector>

#include "cli/doctor/findings.h"

namespace reins {

// The gradient that the ranks all-reduce must be the one that a single CPU rank finds alone.
// On every GPU, or with none on two CPU ranks. It gives up after `seconds`. Finds the all-reduce, and NCCL.
std::vector<Finding> try_all_reduce(const Machine& machine, double seconds);
// Which backend a run in bfloat16 gets. Empty with no GPU that could take `cuda`.
std::vector<Finding> try_cuda_backend(const Machine& machine, double seconds);

}  // namespace reins
