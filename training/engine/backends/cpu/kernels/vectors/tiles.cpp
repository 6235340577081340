#include "engine/backends/cpu/kernels/vectors/tiles.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

// Loads word number `word` of kLanes columns, from a matrix with contiguous rows. Out-of-range values are 0.
REINS_INLINE Floats words_across(const Matrix& matrix, int64_t word, int64_t column) {
    const int64_t count = matrix.columns - column;
    if (!is_in_pairs(matrix)) return RowView(matrix, word).load(column, word < matrix.rows ? count : 0);
    const Words even = load_halves(matrix.at(2 * word, column), 2 * word < matrix.rows ? count : 0);
    const Words odd = load_halves(matrix.at(2 * word + 1, column), 2 * word + 1 < matrix.rows ? count : 0);
    return reinterpret_cast<Floats>(even | odd << 16);
}

// Loads a vector of words from `count` contiguous values.
REINS_INLINE Floats words_along(const std::byte* from, Dtype dtype, int64_t count) {
    if constexpr (kMultipliesPairs) {
        if (dtype == Dtype::Bfloat16) return load_pairs(from, count);
    }
    return RowView(from, dtype).load(0, count);
}

template <bool InPairs, int Rows, int Vectors>
struct Sums {
    std::array<Vector, size_t{Rows} * Vectors> sums;

    REINS_INLINE void add(const std::byte* left, int64_t stride, const Vector* strip) {
#pragma GCC unroll 6
        for (int row = 0; row < Rows; ++row) {
            float word = 0;
            std::memcpy(&word, left + row * stride, sizeof word);
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) {
                Floats& sum = sums[row * Vectors + v].lanes;
                if constexpr (InPairs) {
                    sum = multiply_add_pairs(broadcast(word), strip[v].lanes, sum);
                } else {
                    sum = multiply_add(broadcast(word), strip[v].lanes, sum);
                }
            }
        }
    }
};

template <bool InPairs, int Rows, int Vectors>
REINS_VECTORS void run_tile(const Tile& tile) {
    Sums<InPairs, Rows, Vectors> sums;
    Vector* stored = tile.sums;
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i)
        sums.sums[i].lanes =
            tile.is_first ? broadcast(0) : stored[i / Vectors * kPanelVectors + i % Vectors].lanes;
    const std::byte* left = tile.left;
    const Vector* strip = tile.strip;
    for (int64_t round = 0; round < tile.words / kStrips; ++round) {
        __builtin_prefetch(tile.prefetch.start + tile.prefetch.offsets[round], 0, 2);
#pragma GCC unroll 4
        for (int64_t i = 0; i < kStrips; ++i, left += 4, strip += kTileVectors)
            sums.add(left, tile.left_stride, strip);
    }
    for (int64_t i = 0; i < tile.words % kStrips; ++i, left += 4, strip += kTileVectors)
        sums.add(left, tile.left_stride, strip);
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i)
        stored[i / Vectors * kPanelVectors + i % Vectors].lanes = sums.sums[i].lanes;
}

template <bool InPairs, int... Variant>
constexpr auto tile_runners(std::integer_sequence<int, Variant...> /*variants*/) {
    return std::array<TileRunner, sizeof...(Variant)>{
        run_tile<InPairs, Variant / kTileVectors + 1, Variant % kTileVectors + 1>...};
}

}  // namespace

REINS_VECTORS void pack_panel(const Matrix right, Vector* panel) {
    const int64_t words = ceil_div(right.rows, per_word(right));
    const int64_t vectors = ceil_div(right.columns, kLanes);
    if (right.column_stride == 1) {
        for (int64_t word = 0; word < words; ++word) {
#pragma GCC unroll 8
            for (int64_t v = 0; v < kPanelVectors; ++v) {
                if (v < vectors) panel[panel_offset(word, v)].lanes = words_across(right, word, v * kLanes);
            }
        }
        return;
    }
    const int64_t stride = right.column_stride * right.element_bytes();
    for (int64_t v = 0; v < vectors; ++v) {
        const int64_t columns = right.columns - v * kLanes;
        for (int64_t word = 0; word < words; word += kLanes) {
            const int64_t count = right.rows - word * per_word(right);
            const std::byte* from = right.at(word * per_word(right), v * kLanes);
            Square square;
            if (right.dtype == Dtype::Float32 && columns >= kLanes && count >= kLanes) {
#pragma GCC unroll 16
                for (int64_t i = 0; i < kLanes; ++i) square[i].lanes = load_floats(from + i * stride, kLanes);
            } else {
#pragma GCC unroll 16
                for (int64_t i = 0; i < kLanes; ++i)
                    square[i].lanes = words_along(from + i * stride, right.dtype, i < columns ? count : 0);
            }
            transpose(square);
            Vector* to = panel + panel_offset(word, v);
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i) to[i * kTileVectors].lanes = square[i].lanes;
        }
    }
}

REINS_VECTORS void pack_rows(const Matrix left, Vector* rows, int64_t stride) {
    const int64_t words = ceil_div(left.columns, per_word(left));
    if (left.column_stride == 1) {
        for (int64_t row = 0; row < left.rows; ++row) {
            for (int64_t word = 0; word < words; word += kLanes) {
                const int64_t column = word * per_word(left);
                rows[row * stride + word / kLanes].lanes =
                    words_along(left.at(row, column), left.dtype, left.columns - column);
            }
        }
        return;
    }
    const Matrix source = left.transposed();
    for (int64_t word = 0; word < words; word += kLanes) {
        for (int64_t row = 0; row < left.rows; row += kLanes) {
            Square square;
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i) square[i].lanes = words_across(source, word + i, row);
            transpose(square);
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i)
                rows[(row + i) * stride + word / kLanes].lanes = square[i].lanes;
        }
    }
}

TileRunner runner_for(bool in_pairs, int64_t rows, int64_t vectors) {
    using Variants = std::make_integer_sequence<int, kTileRows * kTileVectors>;
    static constexpr auto singles = tile_runners<false>(Variants());
    static constexpr auto pairs = tile_runners<kMultipliesPairs>(Variants());
    return (in_pairs ? pairs : singles)[(rows - 1) * kTileVectors + vectors - 1];
}

REINS_VECTORS void store_sums(const Vector* sums, const Matrix out, const Matrix base, Dtype rounding) {
    for (int64_t row = 0; row < out.rows; ++row) {
        const RowView to(out, row);
        for (int64_t column = 0; column < out.columns; column += kLanes) {
            const int64_t count = out.columns - column;
            Floats sum = sums[row * kPanelVectors + column / kLanes].lanes;
            if (rounding != Dtype::Float32) {
                Vector buffer;
                RowView(&buffer, rounding).store(0, kLanes, sum);
                sum = RowView(&buffer, rounding).load(0, kLanes);
            }
            to.store(column, count,
                     base.data != nullptr ? sum + RowView(base, row).load(column, count) : sum);
        }
    }
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
