// A process group that behaves like NCCL's, but moves its data through Gloo.
#pragma once

#include <chrono>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

namespace reins::simulator {

// All ranks must be on this machine.
c10::intrusive_ptr<c10d::Backend> make_simulated_nccl_group(const c10::intrusive_ptr<c10d::Store>& store,
                                                            int rank, int ranks,
                                                            std::chrono::milliseconds timeout);

}  // namespace reins::simulator
