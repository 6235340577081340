// Captures repeated work as CUDA graphs, so that each repetition is a single launch.
#pragma once

#include <c10/core/Stream.h>

#include <map>
#include <set>

#include "engine/backends/cuda/runtime.h"

namespace reins {

class Graphs {
public:
    explicit Graphs(c10::Device device);

    // Runs or replays `work` on the current stream. Until clear(), the same `key` must always mean the same
    // operations on the same tensors. `work` must not synchronize with the device, or keep a tensor that it
    // allocates.
    void run(int64_t key, const std::function<void()>& work);
    // Call this before freeing any tensor that a graph uses.
    void clear() { captured_.clear(); }

private:
    c10::Stream capture_stream_;
    std::map<int64_t, std::unique_ptr<Graph>> captured_;
    std::set<int64_t> warm_;
};

}  // namespace reins
