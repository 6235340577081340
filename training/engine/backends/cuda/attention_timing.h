// Times Reins's paged decode attention against FlashAttention, which has no block table.
#pragma once

#include "engine/backends/comparison.h"

namespace reins {

// The time for one layer, with `rows` sequences of `tokens` tokens each.
struct AttentionSeconds {
    double paged = 0;
    double flash = 0;  // on contiguous keys and values
};

AttentionSeconds time_decode_attention(const ComparisonShapes& shapes, int64_t rows, int64_t tokens);

}  // namespace reins
