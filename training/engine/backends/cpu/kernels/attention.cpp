// Float32 attention on blocks of queries, so that memory grows linearly with the sequence length.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "engine/backends/cpu/kernels/kernels.h"

namespace reins::kernels {
namespace {

constexpr int64_t kBlockQueries = 96;

// A buffer for one float32 matrix, reused across calls.
class ScratchMatrix {
public:
    Matrix of(int64_t rows, int64_t columns) {
        values_.resize(std::max<size_t>(values_.size(), rows * columns));
        return {reinterpret_cast<std::byte*>(values_.data()), Dtype::Float32, rows, columns, columns};
    }

    Matrix concatenate(const KvSequence& sequence) {
        if (sequence.prefix.rows == 0 && sequence.own.dtype == Dtype::Float32) return sequence.own;
        const Matrix combined = of(sequence.prefix.rows + sequence.own.rows, sequence.own.columns);
        active().convert(sequence.prefix, {}, combined);
        active().convert(sequence.own, {}, combined.slice_rows(sequence.prefix.rows, sequence.own.rows));
        return combined;
    }

    // Copies [rows, heads * head_dim] to float32 [rows * heads, head_dim].
    Matrix split_heads(const Matrix& rows, int64_t head_dim) {
        const Matrix copy = of(rows.rows, rows.columns);
        active().convert(rows, {}, copy);
        return of(rows.rows * (rows.columns / head_dim), head_dim);
    }

private:
    std::vector<float> values_;
};

void matmul_into(const Matrix& out, const Matrix& left, const Matrix& right,
                 const std::optional<Matrix>& base = {}) {
    active().matmul(out, std::array{MatmulTerm{left, right}}, base, Dtype::Float32);
}

// The inverse of split_heads().
void store_heads(const Matrix& heads, const Matrix& out) {
    active().convert({heads.data, heads.dtype, out.rows, out.columns, out.columns}, {}, out);
}

// Adds left @ right to the sequence's tokens, starting at token `first`.
void accumulate_kv(const KvSequence& sequence, int64_t first, const Matrix& left, const Matrix& right) {
    const int64_t shared = std::clamp<int64_t>(sequence.prefix.rows - first, 0, left.rows);
    if (shared > 0) {
        const Matrix part = sequence.prefix.slice_rows(first, shared);
        matmul_into(part, left.slice_rows(0, shared), right, part);
    }
    const Matrix part = sequence.own.slice_rows(first + shared - sequence.prefix.rows, left.rows - shared);
    matmul_into(part, left.slice_rows(shared, part.rows), right, part);
}

// A block of queries with its attention weights.
struct Block {
    int64_t first_row, rows;
    int64_t first_key;
    Matrix queries;       // [rows * heads, head_dim]
    Matrix keys, values;  // those that any of the queries attends to
    Matrix weights;       // [rows * heads, keys]
    float scale;
};

template <typename Use>
void for_each_query_block(const Matrix& queries, const KvSequence& keys, const KvSequence& values,
                          AttentionMask mask, Use use) {
    thread_local std::array<ScratchMatrix, 4> scratch;
    const Matrix all_keys = scratch[0].concatenate(keys);
    const Matrix all_values = scratch[1].concatenate(values);
    const int64_t heads = queries.columns / all_keys.columns;
    const auto end_of = [&](int64_t row) {
        return mask.is_causal ? all_keys.rows - queries.rows + row + 1 : all_keys.rows;
    };
    const auto begin_of = [&](int64_t row) {
        return mask.window > 0 ? std::max<int64_t>(0, end_of(row) - mask.window) : 0;
    };
    const int64_t block_rows = std::max<int64_t>(1, kBlockQueries / heads);
    for (int64_t first = 0; first < queries.rows; first += block_rows) {
        const int64_t rows = std::min(block_rows, queries.rows - first);
        const int64_t begin = begin_of(first);
        const int64_t num_keys = end_of(first + rows - 1) - begin;
        const Block block{first,
                          rows,
                          begin,
                          scratch[2].split_heads(queries.slice_rows(first, rows), all_keys.columns),
                          all_keys.slice_rows(begin, num_keys),
                          all_values.slice_rows(begin, num_keys),
                          scratch[3].of(rows * heads, num_keys),
                          1 / std::sqrt(static_cast<float>(all_keys.columns))};
        matmul_into(block.weights, block.queries, block.keys.transposed());
        for (int64_t score_row = 0; score_row < block.weights.rows; ++score_row) {
            auto* scores = reinterpret_cast<float*>(block.weights.at(score_row));
            const int64_t from = begin_of(first + score_row / heads) - begin;
            const int64_t to = end_of(first + score_row / heads) - begin;
            active().softmax({scores + from, scores + to}, block.scale,
                             block.weights.slice_rows(score_row, 1).slice_columns(from, to - from));
            std::fill(scores, scores + from, 0.0F);
            std::fill(scores + to, scores + num_keys, 0.0F);
        }
        use(block);
    }
}

}  // namespace

void attend(const Matrix& queries, const KvSequence& keys, const KvSequence& values, AttentionMask mask,
            const Matrix& out) {
    for_each_query_block(queries, keys, values, mask, [&](const Block& block) {
        matmul_into(block.queries, block.weights, block.values);
        store_heads(block.queries, out.slice_rows(block.first_row, block.rows));
    });
}

void attend_backward(const Matrix& queries, const KvSequence& keys, const KvSequence& values,
                     AttentionMask mask, const Matrix& grad_output, const AttentionGradients& grads) {
    thread_local std::array<ScratchMatrix, 2> scratch;
    for_each_query_block(queries, keys, values, mask, [&](const Block& block) {
        const Matrix grad_heads =
            scratch[0].split_heads(grad_output.slice_rows(block.first_row, block.rows), block.keys.columns);
        accumulate_kv(grads.values, block.first_key, block.weights.transposed(), grad_heads);
        const Matrix grad_scores = scratch[1].of(block.weights.rows, block.weights.columns);
        matmul_into(grad_scores, grad_heads, block.values.transposed());
        active().softmax_backward(block.weights, grad_scores, block.scale);
        accumulate_kv(grads.keys, block.first_key, grad_scores.transposed(), block.queries);
        matmul_into(grad_heads, grad_scores, block.keys);
        store_heads(grad_heads, grads.queries.slice_rows(block.first_row, block.rows));
    });
}

}  // namespace reins::kernels
