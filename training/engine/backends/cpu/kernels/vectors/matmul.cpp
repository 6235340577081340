// Blocked matmul. It packs 64 columns of the right matrix into a cache-resident panel, and multiplies every
// row of the left matrix by it. The next panel is prefetched meanwhile, so weights need no pre-packed copy.
#include <array>
#include <memory>
#include <vector>

#include "engine/backends/cpu/kernels/vectors/tiles.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

constexpr int64_t kBlockRows = 600;

// A range of one term's inner dimension, for one block of rows.
struct InnerRange {
    const std::byte* left;  // words
    int64_t left_stride;    // in bytes
    Matrix right;
};

// Holds one thread's buffers, which are reused across calls.
class BlockedMatmul {
public:
    Dtype rounding = Dtype::Float32;

    void matmul_block(const Matrix& out, std::span<const MatmulTerm> terms, int64_t first_row,
                      const std::optional<Matrix>& base) {
        ranges_.clear();
        lefts_.resize(std::max(lefts_.size(), terms.size()));
        for (size_t i = 0; i < terms.size(); ++i)
            add_ranges(terms[i].left.slice_rows(first_row, out.rows), terms[i].right, lefts_[i]);
        for (int64_t column = 0; column < out.columns; column += kPanelColumns) {
            const int64_t columns = std::min(kPanelColumns, out.columns - column);
            for (size_t i = 0; i < ranges_.size(); ++i) {
                const bool is_last = i + 1 == ranges_.size();
                const Matrix right = ranges_[i].right.slice_columns(column, columns);
                pack_panel(right, panel_.data());
                run_tiles({.left = ranges_[i].left,
                           .left_stride = ranges_[i].left_stride,
                           .strip = panel_.data(),
                           .words = ceil_div(right.rows, per_word(right)),
                           .prefetch = next_panel(i, column),
                           .sums = sums_.data(),
                           .is_first = i == 0},
                          right, out.rows, is_last ? out.slice_columns(column, columns) : Matrix(),
                          is_last && base ? base->slice_columns(column, columns) : Matrix());
            }
        }
    }

private:
    void add_ranges(const Matrix& left, const Matrix& right, std::vector<Vector>& buffer) {
        const std::byte* words = left.data;
        int64_t stride = left.row_stride * left.element_bytes();
        const int64_t values_per_word = per_word(left);
        if (!is_in_words(left)) {
            // An odd number of cache lines per row, so that rows map to different cache sets.
            stride = (ceil_div(ceil_div(left.columns, values_per_word), kLineBytes / 4) | 1) * kLineBytes;
            const int64_t vectors = stride / (4 * kLanes);
            buffer.resize(std::max<size_t>(buffer.size(), ceil_div(left.rows, kLanes) * kLanes * vectors));
            pack_rows(left, buffer.data(), vectors);
            words = reinterpret_cast<const std::byte*>(buffer.data());
        }
        for (int64_t start = 0; start < left.columns; start += kPanelWords * values_per_word) {
            ranges_.push_back(
                {words + 4 * start / values_per_word, stride,
                 right.slice_rows(start, std::min(kPanelWords * values_per_word, left.columns - start))});
        }
    }

    // The next panel worth prefetching. A LoRA term's panel is too short to hide the latency of another
    // fetch.
    Prefetch next_panel(size_t range, int64_t column) {
        const Matrix& current = ranges_[range].right;
        size_t next = range + 1;
        while (next < ranges_.size() && 4 * ranges_[next].right.rows < current.rows) ++next;
        if (next == ranges_.size()) column += kPanelColumns;
        const Matrix& right = ranges_[next % ranges_.size()].right;
        if (column >= right.columns || 4 * current.rows < right.rows || right.rows * right.columns < 16384)
            return {};
        Matrix lines = right.slice_columns(column, std::min(kPanelColumns, right.columns - column));
        if (lines.column_stride != 1) lines = lines.transposed();
        const std::array shape = {lines.rows, lines.columns * lines.element_bytes(),
                                  lines.row_stride * lines.element_bytes()};
        if (shape != prefetched_shape_) {
            prefetched_shape_ = shape;
            offsets_.clear();
            for (int64_t line = 0; line < shape[0]; ++line) {
                for (int64_t start = 0; start < shape[1]; start += kLineBytes)
                    offsets_.push_back(line * shape[2] + start);
            }
            offsets_.resize(offsets_.size() + kPanelWords);
        }
        return {lines.data, offsets_.data()};
    }

    // `out` has data only for the last range.
    void run_tiles(Tile tile, const Matrix& right, int64_t rows, const Matrix& out,
                   const Matrix& base) const {
        static constexpr std::array<int64_t, kPanelWords> no_offsets{};
        const int64_t vectors = ceil_div(right.columns, kLanes);
        const int64_t tiles = ceil_div(rows, kTileRows);
        Prefetch upcoming = tile.prefetch;
        for (int64_t i = 0, first = 0; i < tiles; ++i) {
            // Tiles have equal heights, since a tile of one or two rows would stall on its own accumulators.
            const int64_t count = rows / tiles + (i < rows % tiles ? 1 : 0);
            for (int64_t row = first; out.data != nullptr && row < first + count; ++row) {
                for (int64_t start = 0; start <= out.columns * out.element_bytes(); start += kLineBytes)
                    __builtin_prefetch(out.at(row) + start, 1, 2);
            }
            for (int64_t v = 0; v < vectors; v += kTileVectors) {
                const bool prefetches = upcoming.start != nullptr &&
                                        upcoming.offsets + kPanelWords < std::to_address(offsets_.end());
                Tile part = tile;
                part.strip += panel_offset(0, v);
                part.sums += v;
                part.prefetch = prefetches ? upcoming : Prefetch{tile.left, no_offsets.data()};
                runner_for(is_in_pairs(right), count, std::min(kTileVectors, vectors - v))(part);
                if (prefetches) upcoming.offsets += tile.words / kStrips;
            }
            if (out.data != nullptr)
                store_sums(tile.sums, out.slice_rows(first, count),
                           base.data != nullptr ? base.slice_rows(first, count) : base, rounding);
            first += count;
            tile.left += count * tile.left_stride;
            if (!tile.is_first || out.data == nullptr) tile.sums += count * kPanelVectors;
        }
    }

    std::vector<Vector> panel_ = std::vector<Vector>(kPanelWords * kPanelVectors);
    std::vector<Vector> sums_ = std::vector<Vector>(kBlockRows * kPanelVectors);
    std::vector<std::vector<Vector>> lefts_;
    std::vector<InnerRange> ranges_;
    std::array<int64_t, 3> prefetched_shape_{};
    std::vector<int64_t> offsets_;
};

}  // namespace

void VectorKernels::matmul(const Matrix& out, std::span<const MatmulTerm> terms,
                           const std::optional<Matrix>& base, Dtype rounding) const {
    const auto is_weight = [](const MatmulTerm& term) {
        return term.right.row_stride == 1 && term.right.column_stride != 1;
    };
    // Up to one vector of rows, memory is the limit either way, and panels stream it a little faster.
    if (out.rows > kLanes && out.rows <= kPanelColumns && out.columns > out.rows &&
        std::ranges::all_of(terms, is_weight))
        return matmul_few_rows(out, terms, base, rounding);
    thread_local BlockedMatmul blocked;
    blocked.rounding = rounding;
    const int64_t blocks = ceil_div(out.rows, kBlockRows);
    for (int64_t block = 0; block < blocks; ++block) {
        const int64_t first = out.rows * block / blocks;
        const int64_t count = out.rows * (block + 1) / blocks - first;
        blocked.matmul_block(out.slice_rows(first, count), terms, first,
                             base ? std::optional(base->slice_rows(first, count)) : std::nullopt);
    }
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
