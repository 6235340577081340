// A product goes panel by panel: 64 columns of the right matrix are laid out in the cache, and every row of
// the left one passes over them. The next panel is fetched meanwhile, so weights need no packed copy.
#include <array>
#include <memory>
#include <vector>

#include "engine/backends/cpu/kernels/vectors/tiles.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

constexpr int64_t kBlockRows = 600;

// A stretch of one term's inner dimension, over a block of rows.
struct Stretch {
    const std::byte* left;  // words
    int64_t left_stride;    // in bytes
    Matrix right;
};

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
        if (!is_in_words(left)) {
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
    const auto is_weight = [](const Term& term) {
        return term.right.row_stride == 1 && term.right.column_stride != 1;
    };
    // Up to one vector of rows, memory is the limit either way, and panels stream it a little faster.
    if (out.rows > kLanes && out.rows <= kPanelColumns && out.columns > out.rows &&
        std::ranges::all_of(terms, is_weight))
        return multiply_few_rows(out, terms, base, rounding);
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
