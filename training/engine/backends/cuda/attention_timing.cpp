#include "engine/backends/cuda/attention_timing.h"

#include <ATen/ATen.h>

#include <chrono>

#include "engine/backends/transfer.h"
#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

double seconds_per_call(const std::function<at::Tensor()>& call) {
    constexpr int calls = 20;
    const auto wait_for = [](const at::Tensor& result) { result.flatten()[0].item(); };
    wait_for(call());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 1; i < calls; ++i) call();
    wait_for(call());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

}  // namespace

AttentionSeconds time_decode_attention(const ComparisonShapes& shapes, int64_t rows, int64_t tokens) {
    const at::TensorOptions options = at::device(shapes.device).dtype(shapes.dtype);
    const int64_t pages = pages_for(tokens);
    const int64_t group = shapes.num_heads / shapes.num_kv_heads;
    const auto filled = [&](int64_t count, int64_t num_heads) {
        return at::full({count, num_heads, shapes.head_dim}, 0.1, options);
    };
    const KvLayer cache{filled(rows * pages * kPageTokens, shapes.num_kv_heads),
                        filled(rows * pages * kPageTokens, shapes.num_kv_heads)};
    const BlockTable table{upload(at::arange(rows * pages, at::kInt).view({rows, pages}), shapes.device),
                           index_tensor(std::vector(rows, tokens - 1), shapes.device),
                           index_tensor(std::vector<int64_t>(rows, 0), shapes.device)};
    const at::Tensor query = filled(rows, shapes.num_heads);

    // As in FlashAttention's decoding, the query heads of one KV head take the place of the sequence
    // dimension.
    const at::Tensor grouped = filled(rows * group, shapes.num_kv_heads);
    const auto starts = [&](int64_t length) {
        return upload(at::arange(rows + 1, at::kInt) * length, shapes.device);
    };
    const at::Tensor cu_seqlens_q = starts(group);
    const at::Tensor cu_seqlens_k = starts(pages * kPageTokens);
    return {seconds_per_call([&] { return cuda_backend().paged_attention(query, cache, table, 0); }),
            seconds_per_call([&] {
                return std::get<0>(at::_flash_attention_forward(
                    grouped, cache.keys, cache.values, cu_seqlens_q, cu_seqlens_k,
                    std::max<int64_t>(2, group), pages * kPageTokens, 0, false, false));
            })};
}

}  // namespace reins
