// How much a rank works on at once. Preflight's memory estimate and the engine both go by these.
#pragma once

#include <cstdint>

#include "base/counting.h"
#include "base/json/json.h"

namespace reins {

// What preflight has planned for each rank. With 0, the rank takes its device's default.
struct TokenBudget {
    // The most that the KV pool holds. A rollout that needs fewer tokens allocates fewer, and on a GPU the
    // pool also shrinks to the memory that is free.
    int64_t cache_tokens = 0;
    int64_t pass_tokens = 0;  // of a forward pass, with batch.micro on auto
};

void to_json(Json& json, const TokenBudget& value);
void from_json(const Json& json, TokenBudget& value);

// The rest of a GPU is left to the driver, to fragmentation and to NCCL.
inline constexpr double kUsableGpuShare = 0.93;

// The KV pool is handed out in pages. A prompt and each of its responses start on pages of their own.
inline constexpr int64_t kPageTokens = 16;
inline int64_t pages_for(int64_t tokens) {
    return divide_up(tokens, kPageTokens);
}

// The `libtorch` backend's decode attention copies the keys and values of this many tokens at once.
inline constexpr int64_t kGatheredTokens = 32768;

// Larger passes are no faster on a CPU, and take more memory.
inline int64_t default_pass_tokens(bool on_cpu) {
    return on_cpu ? 1024 : 4096;
}
// The sequences in one decode step.
inline int64_t max_decode_rows(bool on_cpu) {
    return on_cpu ? 256 : 512;
}
// The logits that the output head makes at once. A GPU needs about 2,000 rows to be kept busy.
inline int64_t chunk_logits(bool on_cpu) {
    return int64_t{1} << (on_cpu ? 25 : 28);
}

}  // namespace reins
