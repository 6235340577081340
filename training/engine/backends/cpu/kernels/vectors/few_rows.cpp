// The matmul of a decode step. With so few rows, packing the weights would cost nearly as much as multiplying
// by them. So this computes the transpose: the input rows are packed into the panel, and tiles read the
// weights in place. Sums accumulate in the same order as in matmul.cpp, so the results are bitwise equal.
#include <vector>

#include "engine/backends/cpu/kernels/vectors/tiles.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

constexpr int64_t kBlockColumns = 48;  // output columns: a multiple of both the tile and the vector size
constexpr int64_t kPanelSize = kPanelWords * kPanelVectors;

// `sums` is [columns, kPanelVectors], with one row of `out` per lane.
REINS_VECTORS void store_transposed(const Vector* sums, const Matrix out, const Matrix base, Dtype rounding) {
    std::array<Vector, kLanes * kPanelVectors> rows;
    for (int64_t first = 0; first < out.rows; first += kLanes) {
        for (int64_t column = 0; column < out.columns; column += kLanes) {
            Square square;
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i)
                square[i].lanes = sums[(column + i) * kPanelVectors + first / kLanes].lanes;
            transpose(square);
#pragma GCC unroll 16
            for (int64_t i = 0; i < kLanes; ++i)
                rows[i * kPanelVectors + column / kLanes].lanes = square[i].lanes;
        }
        const int64_t count = std::min(kLanes, out.rows - first);
        store_sums(rows.data(), out.slice_rows(first, count),
                   base.data != nullptr ? base.slice_rows(first, count) : base, rounding);
    }
}

// Holds one thread's buffers, which are reused across calls.
class FewRowsMatmul {
public:
    void run(const Matrix& out, std::span<const MatmulTerm> terms, const std::optional<Matrix>& base,
             Dtype rounding) {
        pack_inputs(terms);
        for (int64_t column = 0; column < out.columns; column += kBlockColumns) {
            const int64_t columns = std::min(kBlockColumns, out.columns - column);
            for (size_t i = 0; i < slices_.size(); ++i)
                add_slice(i, column, columns, ceil_div(out.rows, kLanes));
            store_transposed(sums_.data(), out.slice_columns(column, columns),
                             base ? base->slice_columns(column, columns) : Matrix(), rounding);
        }
    }

private:
    // The part of a term's inner dimension that fits one panel.
    struct Slice {
        Matrix weights;       // [output columns, inner]
        size_t first_offset;  // into offsets_, which lists the cache lines of one tile's weights
        size_t end_offset;
    };

    void pack_inputs(std::span<const MatmulTerm> terms) {
        slices_.clear();
        offsets_.clear();
        for (const auto& [left, right] : terms) {
            const int64_t slice_size = kPanelWords * per_word(left);
            for (int64_t start = 0; start < left.columns; start += slice_size) {
                const int64_t count = std::min(slice_size, left.columns - start);
                panels_.resize(std::max(panels_.size(), (slices_.size() + 1) * kPanelSize));
                pack_panel(left.slice_columns(start, count).transposed(),
                           &panels_[slices_.size() * kPanelSize]);
                const Matrix weights = right.slice_rows(start, count).transposed();
                const size_t first_offset = offsets_.size();
                for (int64_t row = 0; row < kTileRows; ++row) {
                    for (int64_t byte = 0; byte < count * weights.element_bytes(); byte += kLineBytes)
                        offsets_.push_back(weights.at(row) - weights.data + byte);
                }
                slices_.push_back({weights, first_offset, offsets_.size()});
                offsets_.resize(offsets_.size() + kPanelWords / kStrips);  // a tile may prefetch past the end
            }
        }
    }

    // Also prefetches the same slice of the next block's weights.
    void add_slice(size_t index, int64_t first_column, int64_t columns, int64_t vectors) {
        const auto& [weights, first_offset, end_offset] = slices_[index];
        const int64_t words = ceil_div(weights.columns, per_word(weights));
        for (int64_t done = 0; done < columns; done += kTileRows) {
            const int64_t column = first_column + done;
            const Matrix tile_weights = weights.slice_rows(column, std::min(kTileRows, columns - done));
            Tile tile{.left = tile_weights.data,
                      .left_stride = tile_weights.row_stride * tile_weights.element_bytes(),
                      .words = words,
                      .is_first = index == 0};
            if (!is_in_words(tile_weights)) {
                pack_rows(tile_weights, upcast_.data(), kPanelWords / kLanes);
                tile.left = reinterpret_cast<const std::byte*>(upcast_.data());
                tile.left_stride = 4 * kPanelWords;
            }
            const bool has_next = column + kBlockColumns + kTileRows <= weights.rows;
            size_t offset = first_offset;
            for (int64_t v = 0; v < vectors; v += kTileVectors) {
                tile.strip = &panels_[index * kPanelSize + panel_offset(0, v)];
                tile.sums = &sums_[done * kPanelVectors + v];
                tile.prefetch = {weights.at(has_next ? column + kBlockColumns : 0),
                                 &offsets_[has_next ? offset : end_offset]};
                runner_for(is_in_pairs(tile_weights), tile_weights.rows,
                           std::min(kTileVectors, vectors - v))(tile);
                offset = std::min(end_offset, offset + words / kStrips);
            }
        }
    }

    std::vector<Slice> slices_;
    std::vector<int64_t> offsets_;
    std::vector<Vector> panels_;
    std::vector<Vector> upcast_ = std::vector<Vector>(kTileRows * kPanelWords / kLanes);
    std::vector<Vector> sums_ = std::vector<Vector>(kBlockColumns * kPanelVectors);
};

}  // namespace

void matmul_few_rows(const Matrix& out, std::span<const MatmulTerm> terms, const std::optional<Matrix>& base,
                     Dtype rounding) {
    thread_local FewRowsMatmul instance;
    instance.run(out, terms, base, rounding);
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
