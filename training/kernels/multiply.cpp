// A product goes panel by panel: 64 columns of the right matrix are laid out in the cache, and every row of
// the left one passes over them. The next panel is fetched meanwhile, so weights need no packed copy.
// A word is 32 bits of the inner dimension: one float32, or two bfloat16.
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "kernels/lanes.h"

namespace reins::kernels {
namespace {

constexpr int64_t kPanelVectors = 4;
constexpr int64_t kPanelColumns = kPanelVectors * kLanes;
constexpr int64_t kPanelWords = 768;
constexpr int64_t kTileRows = 6;  // its sums fill 24 of the 32 registers
constexpr int64_t kBlockRows = 600;
constexpr int64_t kLineBytes = 64;

int64_t divided_up(int64_t count, int64_t each) {
    return (count + each - 1) / each;
}

int64_t per_word(const Matrix& matrix) {
    return 4 / matrix.element_bytes();
}

// The words at `word` of 16 columns from `column` on, where rows are in one piece. Zeros lie past the edges.
REINS_AVX512_INLINE __m512i words_across(const Matrix& matrix, int64_t word, int64_t column) {
    const __mmask16 mask = first_lanes(matrix.columns - column);
    if (matrix.type == Type::Float32)
        return _mm512_maskz_loadu_epi32(word < matrix.rows ? mask : 0, matrix.at(word, column));
    const __m256i even =
        _mm256_maskz_loadu_epi16(2 * word < matrix.rows ? mask : 0, matrix.at(2 * word, column));
    const __m256i odd =
        _mm256_maskz_loadu_epi16(2 * word + 1 < matrix.rows ? mask : 0, matrix.at(2 * word + 1, column));
    return _mm512_or_si512(_mm512_cvtepu16_epi32(even), _mm512_slli_epi32(_mm512_cvtepu16_epi32(odd), 16));
}

// A vector type loses its alignment as a template's argument.
struct alignas(64) Words {
    __m512i lanes;
};
using Square = std::array<Words, kLanes>;

REINS_AVX512_INLINE void transpose(Square& square) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    // Four perfect shuffles turn the eight bits of an element's place by four.
#pragma GCC unroll 4
    for (int round = 0; round < 4; ++round) {
        Square next;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; ++i) {
            next[2 * i].lanes = _mm512_permutex2var_epi32(square[i].lanes, low, square[i + 8].lanes);
            next[2 * i + 1].lanes = _mm512_permutex2var_epi32(square[i].lanes, high, square[i + 8].lanes);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < kLanes; ++i) square[i].lanes = next[i].lanes;
    }
}

// [inner, up to 64] to [words, vectors].
REINS_AVX512 void lay_out_panel(const Matrix right, Words* panel) {
    const int64_t words = divided_up(right.rows, per_word(right));
    const int64_t vectors = divided_up(right.columns, kLanes);
    if (right.column_stride == 1) {
        for (int64_t word = 0; word < words; ++word) {
            for (int64_t v = 0; v < vectors; ++v) (panel++)->lanes = words_across(right, word, v * kLanes);
        }
        return;
    }
    const int64_t stride = right.column_stride * right.element_bytes();
    for (int64_t v = 0; v < vectors; ++v) {
        const int64_t columns = right.columns - v * kLanes;
        for (int64_t word = 0; word < words; word += kLanes) {
            const int64_t bytes = right.rows * right.element_bytes() - 4 * word;
            const __mmask64 mask = bytes >= kLineBytes ? ~uint64_t{0} : (uint64_t{1} << bytes) - 1;
            const std::byte* from = right.at(0, v * kLanes) + 4 * word;
            Square square;
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i)
                square[i].lanes = _mm512_maskz_loadu_epi8(i < columns ? mask : 0, from + i * stride);
            transpose(square);
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i) panel[(word + i) * vectors + v] = square[i];
        }
    }
}

// A left matrix whose columns are in one piece, as [rows, stride] vectors of words.
REINS_AVX512 void lay_out_rows(const Matrix& left, Words* rows, int64_t stride) {
    const Matrix source = left.transposed();
    const int64_t words = divided_up(left.columns, per_word(left));
    for (int64_t word = 0; word < words; word += kLanes) {
        for (int64_t row = 0; row < left.rows; row += kLanes) {
            Square square;
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i) square[i].lanes = words_across(source, word + i, row);
            transpose(square);
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i) rows[(row + i) * stride + word / kLanes] = square[i];
        }
    }
}

// A stretch of one term's inner dimension, over a block of rows.
struct Stretch {
    const std::byte* left;  // words
    int64_t left_stride;    // in bytes
    Matrix right;
};

// The cache lines of the next panel. A tile asks for one at each word.
struct Prefetch {
    const std::byte* start = nullptr;
    const int64_t* offsets = nullptr;
};

struct Tile {
    const std::byte* left;
    int64_t left_stride;
    const Words* panel;
    int64_t words;
    Prefetch prefetch;
    Words* sums;  // [rows, vectors], from one stretch to the next
    bool is_first;
    // For the last stretch; else `out` has no data.
    Matrix out;
    Matrix base;
};

template <int Rows, int Vectors>
struct Sums {
    struct Sum {
        __m512 lanes;
    };
    std::array<Sum, size_t{Rows} * Vectors> sums;

    REINS_AVX512_INLINE void begin(const Tile& tile) {
#pragma GCC unroll 24
        for (int i = 0; i < Rows * Vectors; ++i)
            sums[i].lanes = tile.is_first ? all(0) : _mm512_castsi512_ps(tile.sums[i].lanes);
        if (tile.out.data == nullptr) return;
        for (int row = 0; row < Rows; ++row) {
            for (int64_t at = 0; at <= Vectors * kLanes * tile.out.element_bytes(); at += kLineBytes)
                __builtin_prefetch(tile.out.at(row) + at, 1, 2);
        }
    }

    template <Type Of>
    REINS_AVX512_INLINE void add(const std::byte* left, int64_t stride, const Words* panel) {
#pragma GCC unroll 6
        for (int row = 0; row < Rows; ++row) {
            int32_t word = 0;
            std::memcpy(&word, left + row * stride, sizeof word);
            const __m512i factor = _mm512_set1_epi32(word);
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) {
                __m512& sum = sums[row * Vectors + v].lanes;
                if constexpr (Of == Type::Float32) {
                    sum = _mm512_fmadd_ps(_mm512_castsi512_ps(factor), _mm512_castsi512_ps(panel[v].lanes),
                                          sum);
                } else {
                    sum = _mm512_dpbf16_ps(sum, reinterpret_cast<__m512bh>(factor),
                                           reinterpret_cast<__m512bh>(panel[v].lanes));
                }
            }
        }
    }
};

REINS_AVX512 void store_tile(const Tile& tile, int64_t vectors) {
    const Matrix out = tile.out;
    const Matrix base = tile.base;
    const Words* sums = tile.sums;
    for (int64_t row = 0; row < out.rows; ++row) {
        const Line to(out, row);
        for (int64_t at = 0; at < vectors * kLanes; at += kLanes) {
            const __mmask16 mask = first_lanes(out.columns - at);
            const __m512 sum = _mm512_castsi512_ps((sums++)->lanes);
            to.store(at, mask, base.data != nullptr ? sum + Line(base, row).load(at, mask) : sum);
        }
    }
}

template <Type Of, int Rows, int Vectors>
REINS_AVX512 void run_tile(const Tile& tile) {
    Sums<Rows, Vectors> sums;
    sums.begin(tile);
    const std::byte* left = tile.left;
    const Words* panel = tile.panel;
    for (int64_t word = 0; word < tile.words; ++word, left += 4, panel += Vectors) {
        __builtin_prefetch(tile.prefetch.start + tile.prefetch.offsets[word], 0, 2);
        sums.template add<Of>(left, tile.left_stride, panel);
    }
    Words* kept = tile.sums;
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) kept[i].lanes = _mm512_castps_si512(sums.sums[i].lanes);
}

using TileRunner = void (*)(const Tile&);

template <Type Of, int... Place>
constexpr auto tile_runners(std::integer_sequence<int, Place...> /*places*/) {
    return std::array<TileRunner, sizeof...(Place)>{
        run_tile<Of, Place / kPanelVectors + 1, Place % kPanelVectors + 1>...};
}

TileRunner runner_for(Type type, int64_t rows, int64_t vectors) {
    using Places = std::make_integer_sequence<int, kTileRows * kPanelVectors>;
    static constexpr auto wide = tile_runners<Type::Float32>(Places());
    static constexpr auto narrow = tile_runners<Type::Bfloat16>(Places());
    return (type == Type::Float32 ? wide : narrow)[(rows - 1) * kPanelVectors + vectors - 1];
}

// A thread's room, kept from call to call.
class Workshop {
public:
    void multiply_block(const Matrix& out, std::span<const Term> terms, int64_t first_row,
                        const std::optional<Matrix>& base) {
        stretches_.clear();
        lefts_.resize(std::max(lefts_.size(), terms.size()));
        for (size_t i = 0; i < terms.size(); ++i)
            add_stretches(terms[i].left.some_rows(first_row, out.rows), terms[i].right, lefts_[i]);
        for (int64_t column = 0; column < out.columns; column += kPanelColumns) {
            const int64_t columns = std::min(kPanelColumns, out.columns - column);
            for (size_t i = 0; i < stretches_.size(); ++i) {
                const bool is_last = i + 1 == stretches_.size();
                const Matrix right = stretches_[i].right.some_columns(column, columns);
                lay_out_panel(right, panel_.data());
                run_tiles({.left = stretches_[i].left,
                           .left_stride = stretches_[i].left_stride,
                           .panel = panel_.data(),
                           .words = divided_up(right.rows, per_word(right)),
                           .prefetch = next_panel(i, column),
                           .sums = sums_.data(),
                           .is_first = i == 0,
                           .out = is_last ? out.some_columns(column, columns) : Matrix(),
                           .base = is_last && base ? base->some_columns(column, columns) : Matrix()},
                          right, out.rows);
            }
        }
    }

private:
    void add_stretches(const Matrix& left, const Matrix& right, std::vector<Words>& room) {
        const std::byte* words = left.data;
        int64_t stride = left.row_stride * left.element_bytes();
        int64_t inner = left.columns;
        if (left.column_stride != 1) {
            // Odd, so that rows do not share the cache's sets.
            const int64_t vectors = divided_up(inner, per_word(left) * kLanes) | 1;
            room.resize(std::max<size_t>(room.size(), divided_up(left.rows, kLanes) * kLanes * vectors));
            lay_out_rows(left, room.data(), vectors);
            words = reinterpret_cast<const std::byte*>(room.data());
            stride = vectors * kLineBytes;
        } else {
            inner -= inner % per_word(left);
        }
        const int64_t most = kPanelWords * per_word(left);
        for (int64_t at = 0; at < inner; at += most)
            stretches_.push_back(
                {words + at * left.element_bytes(), stride, right.some_rows(at, std::min(most, inner - at))});
        if (inner == left.columns) return;
        // A last bfloat16 on its own would share its word with whatever lies behind it.
        room.assign(divided_up(left.rows, kLanes), Words());
        auto* halves = reinterpret_cast<std::byte*>(room.data());
        for (int64_t row = 0; row < left.rows; ++row) std::memcpy(halves + 4 * row, left.at(row, inner), 2);
        stretches_.push_back({halves, 4, right.some_rows(inner, 1)});
    }

    // The next that is worth fetching: a low-rank term's is over too soon to hide the wait for another.
    Prefetch next_panel(size_t stretch, int64_t column) {
        const Matrix& now = stretches_[stretch].right;
        size_t next = stretch + 1;
        while (next < stretches_.size() && 4 * stretches_[next].right.rows < now.rows) ++next;
        if (next == stretches_.size()) column += kPanelColumns;
        const Matrix& right = stretches_[next % stretches_.size()].right;
        if (column >= right.columns || 4 * now.rows < right.rows || right.rows * right.columns < 32768)
            return {};
        Matrix lines = right.some_columns(column, std::min(kPanelColumns, right.columns - column));
        if (lines.column_stride != 1) lines = lines.transposed();
        const std::array shape = {lines.rows, lines.columns * lines.element_bytes(),
                                  lines.row_stride * lines.element_bytes()};
        if (shape != prefetched_shape_) {
            prefetched_shape_ = shape;
            offsets_.clear();
            for (int64_t line = 0; line < shape[0]; ++line) {
                for (int64_t at = 0; at < shape[1]; at += kLineBytes)
                    offsets_.push_back(line * shape[2] + at);
            }
            offsets_.resize(offsets_.size() + kPanelWords);
        }
        return {lines.data, offsets_.data()};
    }

    void run_tiles(Tile tile, const Matrix& right, int64_t rows) const {
        static constexpr std::array<int64_t, kPanelWords> no_offsets{};
        const int64_t vectors = divided_up(right.columns, kLanes);
        const int64_t tiles = divided_up(rows, kTileRows);
        for (int64_t i = 0; i < tiles; ++i) {
            if (tile.prefetch.start == nullptr ||
                tile.prefetch.offsets + kPanelWords >= std::to_address(offsets_.end()))
                tile.prefetch = {tile.left, no_offsets.data()};
            const bool fetches = tile.prefetch.offsets != no_offsets.data();
            // Even tiles, since one of a row or two would wait for its own sums.
            const int64_t count = rows * (i + 1) / tiles - rows * i / tiles;
            runner_for(right.type, count, vectors)(tile);
            if (tile.out.data != nullptr) {
                tile.out.rows = count;
                store_tile(tile, vectors);
                tile.out.data = tile.out.at(count);
                if (tile.base.data != nullptr) tile.base.data = tile.base.at(count);
            }
            tile.left += count * tile.left_stride;
            if (!tile.is_first || tile.out.data == nullptr) tile.sums += count * vectors;
            tile.prefetch =
                fetches ? Prefetch{tile.prefetch.start, tile.prefetch.offsets + tile.words} : Prefetch();
        }
    }

    std::vector<Words> panel_ = std::vector<Words>(kPanelWords * kPanelVectors);
    std::vector<Words> sums_ = std::vector<Words>(kBlockRows * kPanelVectors);
    std::vector<std::vector<Words>> lefts_;
    std::vector<Stretch> stretches_;
    std::array<int64_t, 3> prefetched_shape_{};
    std::vector<int64_t> offsets_;
};

}  // namespace

void multiply(const Matrix& out, std::span<const Term> terms, const std::optional<Matrix>& base) {
    thread_local Workshop workshop;
    const int64_t blocks = divided_up(out.rows, kBlockRows);
    for (int64_t block = 0; block < blocks; ++block) {
        const int64_t first = out.rows * block / blocks;
        const int64_t count = out.rows * (block + 1) / blocks - first;
        workshop.multiply_block(out.some_rows(first, count), terms, first,
                                base ? std::optional(base->some_rows(first, count)) : std::nullopt);
    }
}

}  // namespace reins::kernels
