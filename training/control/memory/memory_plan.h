// Divides a rank's memory: the micro-batch size, how the policy is gathered, and the KV pool.
#pragma once

#include "control/memory/memory.h"

namespace reins {

// With fewer concurrent sequences, a decode step reads all weights to produce very few tokens.
inline constexpr int64_t kUsefulSequences = 8;

struct MemoryPlan {
    TokenBudget budget;
    MemoryParts parts;
};

// Resolves devices.gather in `document` and `config`. If nothing fits, returns the smallest plan.
MemoryPlan plan_memory(Json& document, Config& config, const Layout& layout, const Workload& workload);

// The largest pool, in tokens, with which generation stays within `bytes`. It always holds the longest
// sequence.
int64_t largest_pool(const Config& config, const Layout& layout, const Workload& workload,
                     int64_t pass_tokens, int64_t bytes);

}  // namespace reins
