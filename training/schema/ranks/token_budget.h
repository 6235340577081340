// How many tokens a rank processes at once. Preflight's memory estimate and the engine share these limits.
#pragma once

#include <cstdint>

#include "base/counting.h"
#include "base/json/json.h"

namespace reins {

// The limits that preflight planned for each rank. 0 means the device's default.
struct TokenBudget {
    // The maximum size of the KV pool. A rollout that needs fewer tokens allocates fewer, and on a GPU the
    // pool also shrinks to the free memory.
    int64_t cache_tokens = 0;
    int64_t pass_tokens = 0;  // per forward pass, if batch.micro is auto
};

void to_json(Json& json, const TokenBudget& value);
void from_json(const Json& json, TokenBudget& value);

// The rest of a GPU is left to the driver, to fragmentation and to NCCL.
inline constexpr double kUsableGpuFraction = 0.93;

// The KV pool is allocated in pages. A prompt and each of its responses start on a new page.
inline constexpr int64_t kPageTokens = 16;
inline int64_t pages_for(int64_t tokens) {
    return ceil_div(tokens, kPageTokens);
}

// The `libtorch` backend's decode attention copies the keys and values of this many tokens at once.
inline constexpr int64_t kGatheredTokens = 32768;

// Larger forward passes are no faster on a CPU, and use more memory.
inline int64_t default_pass_tokens(bool on_cpu) {
    return on_cpu ? 1024 : 4096;
}
// The maximum number of sequences in one decode step.
inline int64_t max_decode_rows(bool on_cpu) {
    return on_cpu ? 256 : 512;
}
// How many logits the output head computes at once. A GPU needs about 2,000 rows to stay busy.
inline int64_t chunk_logits(bool on_cpu) {
    return int64_t{1} << (on_cpu ? 25 : 28);
}

}  // namespace reins
