// The built-in RolloutEngine, which generates with the rank's own policy. Its KV pool exists only during a
// session, so the update can reuse the memory.
#pragma once

#include <memory>

#include "engine/rollout/rollout_engine.h"

namespace reins {

struct LocalEngineOptions {
    int64_t cache_tokens = 0;  // the limit if generation.cache_tokens is auto; 0 for no limit
    // A decode step that gathers weights layer by layer runs collectives, and so cannot be a CUDA graph.
    bool gathers_by_layer = false;
    std::optional<int64_t> max_rows;  // by default the device's max_decode_rows()
    // The decode steps in a burst, after which the host synchronizes and checks for finished rows. Tokens
    // that a row samples after it has finished are discarded. By default 8 on a GPU, and 1 on the CPU.
    std::optional<int64_t> steps_per_sync;
};

std::unique_ptr<RolloutEngine> make_local_engine(Tokenizer tokenizer, const LocalEngineOptions& options = {});

}  // namespace reins
