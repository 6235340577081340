// The building blocks of the matmul: operands packed for the cache, and tiles of sums that stay in registers.
// A word is 32 bits of the inner dimension: one float32, or two bfloat16 if the instruction set multiplies
// such pairs. Otherwise bfloat16 is upcast while it is packed.
#pragma once

#include "engine/backends/cpu/kernels/vectors/lanes.h"

namespace reins::kernels::REINS_INSTRUCTIONS {

inline constexpr int64_t kPanelColumns = 64;
inline constexpr int64_t kPanelVectors = kPanelColumns / kLanes;
inline constexpr int64_t kStrips = kPanelVectors / kTileVectors;  // per panel; a strip is one tile wide
inline constexpr int64_t kTileRows = 6;
inline constexpr int64_t kLineBytes = 64;

inline int64_t ceil_div(int64_t count, int64_t divisor) {
    return (count + divisor - 1) / divisor;
}

inline bool is_in_pairs(const Matrix& matrix) {
    return kMultipliesPairs && matrix.dtype == Dtype::Bfloat16;
}

inline int64_t per_word(const Matrix& matrix) {
    return is_in_pairs(matrix) ? 2 : 1;
}

// Whether tiles can read a left matrix in place. They cannot with an odd number of bfloat16 columns, since
// the last value would share its word with whatever follows.
inline bool is_in_words(const Matrix& left) {
    return left.column_stride == 1 && per_word(left) * left.element_bytes() == 4 &&
           left.columns % per_word(left) == 0;
}

using Square = std::array<Vector, kLanes>;

// A panel is [strips, kPanelWords, kTileVectors].
inline int64_t panel_offset(int64_t word, int64_t vector) {
    return (vector / kTileVectors * kPanelWords + word) * kTileVectors + vector % kTileVectors;
}

// `right` is [up to kPanelWords words, up to kPanelColumns].
REINS_VECTORS void pack_panel(Matrix right, Vector* panel);
// Packs `left` as [rows, stride] vectors of words.
REINS_VECTORS void pack_rows(Matrix left, Vector* rows, int64_t stride);

// Cache lines that are needed soon. A tile prefetches one every kStrips words.
struct Prefetch {
    const std::byte* start = nullptr;
    const int64_t* offsets = nullptr;
};

struct Tile {
    const std::byte* left;
    int64_t left_stride;
    const Vector* strip;
    int64_t words;
    Prefetch prefetch;
    Vector* sums;  // [rows, kPanelVectors], carried from one inner range to the next
    bool is_first;
};

using TileRunner = void (*)(const Tile&);
TileRunner runner_for(bool in_pairs, int64_t rows, int64_t vectors);

// `sums` is [rows, kPanelVectors]. `base` may have no data.
REINS_VECTORS void store_sums(const Vector* sums, Matrix out, Matrix base, Dtype rounding);

// Kernels::matmul for up to kPanelColumns rows, where each right matrix has contiguous columns.
void matmul_few_rows(const Matrix& out, std::span<const MatmulTerm> terms, const std::optional<Matrix>& base,
                     Dtype rounding);

}  // namespace reins::kernels::REINS_INSTRUCTIONS
