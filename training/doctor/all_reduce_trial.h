// Whether ranks on this machine sum correctly: several share one step of a tiny model, and the gradient that
// they all-reduce must be the one that a single CPU rank finds alone.
#pragma once

#include <vector>

#include "doctor/findings.h"

namespace reins {

// On every GPU, or with none on two CPU ranks. It gives up after `seconds`. Finds the all-reduce, and NCCL.
std::vector<Finding> try_all_reduce(const Machine& machine, double seconds);

}  // namespace reins
