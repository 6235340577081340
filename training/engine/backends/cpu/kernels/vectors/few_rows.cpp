// A decode step's product. With so few rows, laying out the weights would cost nearly as much as multiplying
// them. So this computes the transpose: the rows become the panel, and tiles read the weights where they are.
// Each sum takes its words in the same order as in multiply.cpp, and so has the same bits.
#include <vector>

#include "engine/backends/cpu/kernels/vectors/tiles.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

constexpr int64_t kBlockColumns = 48;  // of the result: whole tiles, and whole vectors
constexpr int64_t kPanelSize = kPanelWords * kPanelVectors;

// `sums` is [columns, kPanelVectors] with a row of `out` in each lane.
REINS_VECTORS void store_transposed(const Vector* sums, const Matrix out, const Matrix base, Type rounding) {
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
        store_sums(rows.data(), out.some_rows(first, count),
                   base.data != nullptr ? base.some_rows(first, count) : base, rounding);
    }
}

// A thread's buffers, kept from call to call.
class FewRowsProduct {
public:
    void run(const Matrix& out, std::span<const Term> terms, const std::optional<Matrix>& base,
             Type rounding) {
        lay_out_inputs(terms);
        for (int64_t column = 0; column < out.columns; column += kBlockColumns) {
            const int64_t columns = std::min(kBlockColumns, out.columns - column);
            for (size_t i = 0; i < slices_.size(); ++i)
                add_slice(i, column, columns, divided_up(out.rows, kLanes));
            store_transposed(sums_.data(), out.some_columns(column, columns),
                             base ? base->some_columns(column, columns) : Matrix(), rounding);
        }
    }

private:
    // One panel's worth of a term's inner dimension.
    struct Slice {
        Matrix weights;       // [columns of the result, inner]
        size_t first_offset;  // in offsets_, of the cache lines of one tile's weights
        size_t end_offset;
    };

    void lay_out_inputs(std::span<const Term> terms) {
        slices_.clear();
        offsets_.clear();
        for (const auto& [left, right] : terms) {
            const int64_t most = kPanelWords * per_word(left);
            for (int64_t at = 0; at < left.columns; at += most) {
                const int64_t count = std::min(most, left.columns - at);
                panels_.resize(std::max(panels_.size(), (slices_.size() + 1) * kPanelSize));
                lay_out_panel(left.some_columns(at, count).transposed(),
                              &panels_[slices_.size() * kPanelSize]);
                const Matrix weights = right.some_rows(at, count).transposed();
                const size_t first_offset = offsets_.size();
                for (int64_t row = 0; row < kTileRows; ++row) {
                    for (int64_t byte = 0; byte < count * weights.element_bytes(); byte += kLineBytes)
                        offsets_.push_back(weights.at(row) - weights.data + byte);
                }
                slices_.push_back({weights, first_offset, offsets_.size()});
                offsets_.resize(offsets_.size() + kPanelWords / kStrips);  // a tile may ask past the end
            }
        }
    }

    // Meanwhile it fetches the same slice of the next block's weights.
    void add_slice(size_t index, int64_t first_column, int64_t columns, int64_t vectors) {
        const auto& [weights, first_offset, end_offset] = slices_[index];
        const int64_t words = divided_up(weights.columns, per_word(weights));
        for (int64_t done = 0; done < columns; done += kTileRows) {
            const int64_t column = first_column + done;
            const Matrix own = weights.some_rows(column, std::min(kTileRows, columns - done));
            Tile tile{.left = own.data,
                      .left_stride = own.row_stride * own.element_bytes(),
                      .words = words,
                      .is_first = index == 0};
            if (!is_in_words(own)) {
                lay_out_rows(own, widened_.data(), kPanelWords / kLanes);
                tile.left = reinterpret_cast<const std::byte*>(widened_.data());
                tile.left_stride = 4 * kPanelWords;
            }
            const bool has_next = column + kBlockColumns + kTileRows <= weights.rows;
            size_t offset = first_offset;
            for (int64_t v = 0; v < vectors; v += kTileVectors) {
                tile.strip = &panels_[index * kPanelSize + place_in_panel(0, v)];
                tile.sums = &sums_[done * kPanelVectors + v];
                tile.prefetch = {weights.at(has_next ? column + kBlockColumns : 0),
                                 &offsets_[has_next ? offset : end_offset]};
                runner_for(is_in_pairs(own), own.rows, std::min(kTileVectors, vectors - v))(tile);
                offset = std::min(end_offset, offset + words / kStrips);
            }
        }
    }

    std::vector<Slice> slices_;
    std::vector<int64_t> offsets_;
    std::vector<Vector> panels_;
    std::vector<Vector> widened_ = std::vector<Vector>(kTileRows * kPanelWords / kLanes);
    std::vector<Vector> sums_ = std::vector<Vector>(kBlockColumns * kPanelVectors);
};

}  // namespace

void multiply_few_rows(const Matrix& out, std::span<const Term> terms, const std::optional<Matrix>& base,
                       Type rounding) {
    thread_local FewRowsProduct product;
    product.run(out, terms, base, rounding);
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
