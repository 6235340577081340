// Attention in float32 on blocks of queries, so that its room grows with the tokens and not their square.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "engine/backends/cpu/kernels/kernels.h"

namespace reins::kernels {
namespace {

constexpr int64_t kBlockQueries = 96;

// Room for one float32 matrix, kept from call to call.
class Sheet {
public:
    Matrix of(int64_t rows, int64_t columns) {
        values_.resize(std::max<size_t>(values_.size(), rows * columns));
        return {reinterpret_cast<std::byte*>(values_.data()), Type::Float32, rows, columns, columns};
    }

    Matrix joined(const Context& context) {
        if (context.prefix.rows == 0 && context.own.type == Type::Float32) return context.own;
        const Matrix whole = of(context.prefix.rows + context.own.rows, context.own.columns);
        own().convert(context.prefix, {}, whole);
        own().convert(context.own, {}, whole.some_rows(context.prefix.rows, context.own.rows));
        return whole;
    }

    // [rows, heads * width] as [rows * heads, width].
    Matrix by_head(const Matrix& rows, int64_t width) {
        const Matrix copy = of(rows.rows, rows.columns);
        own().convert(rows, {}, copy);
        return of(rows.rows * (rows.columns / width), width);
    }

private:
    std::vector<float> values_;
};

void multiply_pair(const Matrix& out, const Matrix& left, const Matrix& right,
                   const std::optional<Matrix>& base = {}) {
    own().multiply(out, std::array{Term{left, right}}, base, Type::Float32);
}

// The reverse of by_head().
void store_heads(const Matrix& heads, const Matrix& out) {
    own().convert({heads.data, heads.type, out.rows, out.columns, out.columns}, {}, out);
}

// Adds left * right to the context's tokens from `first` on.
void add_to_context(const Context& context, int64_t first, const Matrix& left, const Matrix& right) {
    const int64_t shared = std::clamp<int64_t>(context.prefix.rows - first, 0, left.rows);
    if (shared > 0) {
        const Matrix part = context.prefix.some_rows(first, shared);
        multiply_pair(part, left.some_rows(0, shared), right, part);
    }
    const Matrix part = context.own.some_rows(first + shared - context.prefix.rows, left.rows - shared);
    multiply_pair(part, left.some_rows(shared, part.rows), right, part);
}

// A block of queries with its attention weights.
struct Block {
    int64_t first_row, rows;
    int64_t first_key;
    Matrix queries;       // [rows * heads, width]
    Matrix keys, values;  // those that any of them sees
    Matrix weights;       // [rows * heads, keys]
    float scale;
};

template <typename Use>
void for_blocks(const Matrix& queries, const Context& keys, const Context& values, Sight sight, Use use) {
    thread_local std::array<Sheet, 4> sheets;
    const Matrix all_keys = sheets[0].joined(keys);
    const Matrix all_values = sheets[1].joined(values);
    const int64_t heads = queries.columns / all_keys.columns;
    const auto end_of = [&](int64_t row) {
        return sight.is_causal ? all_keys.rows - queries.rows + row + 1 : all_keys.rows;
    };
    const auto begin_of = [&](int64_t row) {
        return sight.window > 0 ? std::max<int64_t>(0, end_of(row) - sight.window) : 0;
    };
    const int64_t most = std::max<int64_t>(1, kBlockQueries / heads);
    for (int64_t first = 0; first < queries.rows; first += most) {
        const int64_t rows = std::min(most, queries.rows - first);
        const int64_t begin = begin_of(first);
        const int64_t seen = end_of(first + rows - 1) - begin;
        const Block block{first,
                          rows,
                          begin,
                          sheets[2].by_head(queries.some_rows(first, rows), all_keys.columns),
                          all_keys.some_rows(begin, seen),
                          all_values.some_rows(begin, seen),
                          sheets[3].of(rows * heads, seen),
                          1 / std::sqrt(static_cast<float>(all_keys.columns))};
        multiply_pair(block.weights, block.queries, block.keys.transposed());
        for (int64_t line = 0; line < block.weights.rows; ++line) {
            auto* scores = reinterpret_cast<float*>(block.weights.at(line));
            const int64_t from = begin_of(first + line / heads) - begin;
            const int64_t to = end_of(first + line / heads) - begin;
            own().softmax({scores + from, scores + to}, block.scale,
                          block.weights.some_rows(line, 1).some_columns(from, to - from));
            std::fill(scores, scores + from, 0.0F);
            std::fill(scores + to, scores + seen, 0.0F);
        }
        use(block);
    }
}

}  // namespace

void attend(const Matrix& queries, const Context& keys, const Context& values, Sight sight,
            const Matrix& out) {
    for_blocks(queries, keys, values, sight, [&](const Block& block) {
        multiply_pair(block.queries, block.weights, block.values);
        store_heads(block.queries, out.some_rows(block.first_row, block.rows));
    });
}

void attend_backward(const Matrix& queries, const Context& keys, const Context& values, Sight sight,
                     const Matrix& by_out, const AttentionGradients& by) {
    thread_local std::array<Sheet, 2> sheets;
    for_blocks(queries, keys, values, sight, [&](const Block& block) {
        const Matrix incoming =
            sheets[0].by_head(by_out.some_rows(block.first_row, block.rows), block.keys.columns);
        add_to_context(by.values, block.first_key, block.weights.transposed(), incoming);
        const Matrix slopes = sheets[1].of(block.weights.rows, block.weights.columns);
        multiply_pair(slopes, incoming, block.values.transposed());
        own().softmax_backward(block.weights, slopes, block.scale);
        add_to_context(by.keys, block.first_key, slopes.transposed(), block.queries);
        multiply_pair(incoming, slopes, block.keys);
        store_heads(incoming, by.queries.some_rows(block.first_row, block.rows));
    });
}

}  // namespace reins::kernels
