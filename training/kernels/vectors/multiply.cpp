// A product goes panel by panel: 64 columns of the right matrix are laid out in the cache, and every row of
// the left one passes over them. The next panel is fetched meanwhile, so weights need no packed copy.
// A word is 32 bits of the inner dimension: one float32, or two bfloat16 where an instruction multiplies
// such pairs. Elsewhere bfloat16 is widened as it is laid out.
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "kernels/vectors/lanes.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

constexpr int64_t kPanelColumns = 64;
constexpr int64_t kPanelVectors = kPanelColumns / kLanes;
constexpr int64_t kStrips = kPanelVectors / kTileVectors;  // of a panel, each as wide as a tile
constexpr int64_t kTileRows = 6;
constexpr int64_t kBlockRows = 600;
constexpr int64_t kLineBytes = 64;

int64_t divided_up(int64_t count, int64_t each) {
    return (count + each - 1) / each;
}

bool is_in_pairs(const Matrix& matrix) {
    return kMultipliesPairs && matrix.type == Type::Bfloat16;
}

int64_t per_word(const Matrix& matrix) {
    return is_in_pairs(matrix) ? 2 : 1;
}

// The words at `word` of a vector's columns, where rows are in one piece. Zeros lie past the edges.
REINS_INLINE Floats words_across(const Matrix& matrix, int64_t word, int64_t column) {
    const int64_t count = matrix.columns - column;
    if (!is_in_pairs(matrix)) return Line(matrix, word).load(column, word < matrix.rows ? count : 0);
    const Words even = load_halves(matrix.at(2 * word, column), 2 * word < matrix.rows ? count : 0);
    const Words odd = load_halves(matrix.at(2 * word + 1, column), 2 * word + 1 < matrix.rows ? count : 0);
    return reinterpret_cast<Floats>(even | odd << 16);
}

// A vector of words from `count` values that lie in one piece.
REINS_INLINE Floats words_along(const std::byte* from, Type type, int64_t count) {
    if constexpr (kMultipliesPairs) {
        if (type == Type::Bfloat16) return load_pairs(from, count);
    }
    return Line(from, type).load(0, count);
}

using Square = std::array<Vector, kLanes>;

// A panel is [strips, kPanelWords, kTileVectors].
int64_t place_in_panel(int64_t word, int64_t vector) {
    return (vector / kTileVectors * kPanelWords + word) * kTileVectors + vector % kTileVectors;
}

// Of [inner, up to 64].
REINS_VECTORS void lay_out_panel(const Matrix right, Vector* panel) {
    const int64_t words = divided_up(right.rows, per_word(right));
    const int64_t vectors = divided_up(right.columns, kLanes);
    if (right.column_stride == 1) {
        for (int64_t word = 0; word < words; ++word) {
#pragma GCC unroll 8
            for (int64_t v = 0; v < kPanelVectors; ++v) {
                if (v < vectors) panel[place_in_panel(word, v)].lanes = words_across(right, word, v * kLanes);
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
            if (right.type == Type::Float32 && columns >= kLanes && count >= kLanes) {
#pragma GCC unroll 16
                for (int64_t i = 0; i < kLanes; ++i) square[i].lanes = load_floats(from + i * stride, kLanes);
            } else {
#pragma GCC unroll 16
                for (int64_t i = 0; i < kLanes; ++i)
                    square[i].lanes = words_along(from + i * stride, right.type, i < columns ? count : 0);
            }
            transpose(square);
            Vector* to = panel + place_in_panel(word, v);
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i) to[i * kTileVectors].lanes = square[i].lanes;
        }
    }
}

// A left matrix as [rows, stride] vectors of words.
REINS_VECTORS void lay_out_rows(const Matrix left, Vector* rows, int64_t stride) {
    const int64_t words = divided_up(left.columns, per_word(left));
    if (left.column_stride == 1) {
        for (int64_t row = 0; row < left.rows; ++row) {
            for (int64_t word = 0; word < words; word += kLanes) {
                const int64_t column = word * per_word(left);
                rows[row * stride + word / kLanes].lanes =
                    words_along(left.at(row, column), left.type, left.columns - column);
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

// A stretch of one term's inner dimension, over a block of rows.
struct Stretch {
    const std::byte* left;  // words
    int64_t left_stride;    // in bytes
    Matrix right;
};

// The cache lines of the next panel. A row of tiles asks for one at each word.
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
    Vector* sums;  // [rows, kPanelVectors], from one stretch to the next
    bool is_first;
};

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
                    sum = multiply_add_pairs(all(word), strip[v].lanes, sum);
                } else {
                    sum = multiply_add(all(word), strip[v].lanes, sum);
                }
            }
        }
    }
};

template <bool InPairs, int Rows, int Vectors>
REINS_VECTORS void run_tile(const Tile& tile) {
    Sums<InPairs, Rows, Vectors> sums;
    Vector* kept = tile.sums;
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i)
        sums.sums[i].lanes = tile.is_first ? all(0) : kept[i / Vectors * kPanelVectors + i % Vectors].lanes;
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
        kept[i / Vectors * kPanelVectors + i % Vectors].lanes = sums.sums[i].lanes;
}

REINS_VECTORS void store_sums(const Vector* sums, const Matrix out, const Matrix base, Type rounding) {
    for (int64_t row = 0; row < out.rows; ++row) {
        const Line to(out, row);
        for (int64_t at = 0; at < out.columns; at += kLanes) {
            const int64_t count = out.columns - at;
            Floats sum = sums[row * kPanelVectors + at / kLanes].lanes;
            if (rounding != Type::Float32) {
                Vector room;
                Line(&room, rounding).store(0, kLanes, sum);
                sum = Line(&room, rounding).load(0, kLanes);
            }
            to.store(at, count, base.data != nullptr ? sum + Line(base, row).load(at, count) : sum);
        }
    }
}

using TileRunner = void (*)(const Tile&);

template <bool InPairs, int... Place>
constexpr auto tile_runners(std::integer_sequence<int, Place...> /*places*/) {
    return std::array<TileRunner, sizeof...(Place)>{
        run_tile<InPairs, Place / kTileVectors + 1, Place % kTileVectors + 1>...};
}

TileRunner runner_for(bool in_pairs, int64_t rows, int64_t vectors) {
    using Places = std::make_integer_sequence<int, kTileRows * kTileVectors>;
    static constexpr auto singles = tile_runners<false>(Places());
    static constexpr auto pairs = tile_runners<kMultipliesPairs>(Places());
    return (in_pairs ? pairs : singles)[(rows - 1) * kTileVectors + vectors - 1];
}

// A thread's room, kept from call to call.
class Workshop {
public:
    Type rounding = Type::Float32;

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
                           .strip = panel_.data(),
                           .words = divided_up(right.rows, per_word(right)),
                           .prefetch = next_panel(i, column),
                           .sums = sums_.data(),
                           .is_first = i == 0},
                          right, out.rows, is_last ? out.some_columns(column, columns) : Matrix(),
                          is_last && base ? base->some_columns(column, columns) : Matrix());
            }
        }
    }

private:
    void add_stretches(const Matrix& left, const Matrix& right, std::vector<Vector>& room) {
        const std::byte* words = left.data;
        int64_t stride = left.row_stride * left.element_bytes();
        const int64_t each = per_word(left);
        // A last bfloat16 on its own would share its word with whatever lies behind it.
        if (left.column_stride != 1 || each * left.element_bytes() != 4 || left.columns % each != 0) {
            // An odd count of cache lines, so that rows do not share the cache's sets.
            stride = (divided_up(divided_up(left.columns, each), kLineBytes / 4) | 1) * kLineBytes;
            const int64_t vectors = stride / (4 * kLanes);
            room.resize(std::max<size_t>(room.size(), divided_up(left.rows, kLanes) * kLanes * vectors));
            lay_out_rows(left, room.data(), vectors);
            words = reinterpret_cast<const std::byte*>(room.data());
        }
        for (int64_t at = 0; at < left.columns; at += kPanelWords * each) {
            stretches_.push_back({words + 4 * at / each, stride,
                                  right.some_rows(at, std::min(kPanelWords * each, left.columns - at))});
        }
    }

    // The next that is worth fetching: a low-rank term's is over too soon to hide the wait for another.
    Prefetch next_panel(size_t stretch, int64_t column) {
        const Matrix& now = stretches_[stretch].right;
        size_t next = stretch + 1;
        while (next < stretches_.size() && 4 * stretches_[next].right.rows < now.rows) ++next;
        if (next == stretches_.size()) column += kPanelColumns;
        const Matrix& right = stretches_[next % stretches_.size()].right;
        if (column >= right.columns || 4 * now.rows < right.rows || right.rows * right.columns < 16384)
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

    // `out` has no data but for the last stretch.
    void run_tiles(Tile tile, const Matrix& right, int64_t rows, const Matrix& out,
                   const Matrix& base) const {
        static constexpr std::array<int64_t, kPanelWords> no_offsets{};
        const int64_t vectors = divided_up(right.columns, kLanes);
        const int64_t tiles = divided_up(rows, kTileRows);
        Prefetch wanted = tile.prefetch;
        for (int64_t i = 0, first = 0; i < tiles; ++i) {
            // Even tiles, since one of a row or two would wait for its own sums.
            const int64_t count = rows / tiles + (i < rows % tiles ? 1 : 0);
            for (int64_t row = first; out.data != nullptr && row < first + count; ++row) {
                for (int64_t at = 0; at <= out.columns * out.element_bytes(); at += kLineBytes)
                    __builtin_prefetch(out.at(row) + at, 1, 2);
            }
            for (int64_t v = 0; v < vectors; v += kTileVectors) {
                const bool fetches =
                    wanted.start != nullptr && wanted.offsets + kPanelWords < std::to_address(offsets_.end());
                Tile part = tile;
                part.strip += place_in_panel(0, v);
                part.sums += v;
                part.prefetch = fetches ? wanted : Prefetch{tile.left, no_offsets.data()};
                runner_for(is_in_pairs(right), count, std::min(kTileVectors, vectors - v))(part);
                if (fetches) wanted.offsets += tile.words / kStrips;
            }
            if (out.data != nullptr)
                store_sums(tile.sums, out.some_rows(first, count),
                           base.data != nullptr ? base.some_rows(first, count) : base, rounding);
            first += count;
            tile.left += count * tile.left_stride;
            if (!tile.is_first || out.data == nullptr) tile.sums += count * kPanelVectors;
        }
    }

    std::vector<Vector> panel_ = std::vector<Vector>(kPanelWords * kPanelVectors);
    std::vector<Vector> sums_ = std::vector<Vector>(kBlockRows * kPanelVectors);
    std::vector<std::vector<Vector>> lefts_;
    std::vector<Stretch> stretches_;
    std::array<int64_t, 3> prefetched_shape_{};
    std::vector<int64_t> offsets_;
};

}  // namespace

void VectorKernels::multiply(const Matrix& out, std::span<const Term> terms,
                             const std::optional<Matrix>& base, Type rounding) const {
    thread_local Workshop workshop;
    workshop.rounding = rounding;
    const int64_t blocks = divided_up(out.rows, kBlockRows);
    for (int64_t block = 0; block < blocks; ++block) {
        const int64_t first = out.rows * block / blocks;
        const int64_t count = out.rows * (block + 1) / blocks - first;
        workshop.multiply_block(out.some_rows(first, count), terms, first,
                                base ? std::optional(base->some_rows(first, count)) : std::nullopt);
    }
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
