// Divides a rank's memory: the size of a forward pass, how the policy is gathered, and the KV pool.
#pragma once

#include "control/memory/memory.h"

namespace reins {

// With fewer at once, a decode step reads all weights for hardly any tokens.
inline constexpr int64_t kUsefulSequences = 8;

struct MemoryPlan {
    TokenBudget budget;
    MemoryParts parts;
};

// Settles devices.gather in `document` and `config`. Where nothing fits, the plan is the smallest.
MemoryPlan plan_memory(Json& document, Config& config, const Layout& layout, const Workload& workload);

// The tokens of the largest pool with which generation stays within `bytes`, but at least one longest
// sequence.
int64_t largest_pool(const Config& config, const Layout& layout, const Workload& workload,
                     int64_t pass_tokens, int64_t bytes);

}  // namespace reins
