#include "engine/backends/cuda/attention_timing.h"

#include <ATen/ATen.h>

#include <chrono>

#include "engine/backends/transfer.h"
#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

// Calls take turns among this many layers' caches, so that a small cache does not stay in the GPU's L2.
constexpr int kTimedLayers = 4;

double seconds_per_call(const std::function<at::Tensor(int layer)>& call) {
    constexpr int calls = 10 * kTimedLayers;
    const auto wait_for = [](const at::Tensor& result) { result.flatten()[0].item(); };
    wait_for(call(0));
    const auto start = std::chrono::steady_clock::now();
    for (int i = 1; i < calls; ++i) call(i % kTimedLayers);
    wait_for(call(0));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

}  // namespace

AttentionSeconds time_decode_attention(const ComparisonShapes& shapes, int64_t rows, int64_t tokens) {
    const int64_t pages = pages_for(tokens);
    const int64_t group = shapes.num_heads / shapes.num_kv_heads;
    // `count` is per row.
    const auto normal = [&](int64_t count, int64_t num_heads) {
        return upload(at::randn({count, num_heads, shapes.head_dim}).to(shapes.dtype), shapes.device)
            .repeat({rows, 1, 1});
    };
    std::array<KvLayer, kTimedLayers> caches;
    for (KvLayer& cache : caches)
        cache = {normal(pages * kPageTokens, shapes.num_kv_heads),
                 normal(pages * kPageTokens, shapes.num_kv_heads)};
    const BlockTable table{upload(at::randperm(rows * pages, at::kInt).view({rows, pages}), shapes.device),
                           index_tensor(std::vector(rows, tokens - 1), shapes.device),
                           index_tensor(std::vector<int64_t>(rows, 0), shapes.device)};
    const at::Tensor query = normal(1, shapes.num_heads);

    // As in FlashAttention's decoding, the query heads of one KV head take the place of the sequence
    // dimension.
    const at::Tensor grouped = normal(group, shapes.num_kv_heads);
    const auto starts = [&](int64_t length) {
        return upload(at::arange(rows + 1, at::kInt) * length, shapes.device);
    };
    const at::Tensor cu_seqlens_q = starts(group);
    const at::Tensor cu_seqlens_k = starts(pages * kPageTokens);
    return {seconds_per_call(
                [&](int layer) { return cuda_backend().paged_attention(query, caches.at(layer), table, 0); }),
            seconds_per_call([&](int layer) {
                return std::get<0>(at::_flash_attention_forward(
                    grouped, caches.at(layer).keys, caches.at(layer).values, cu_seqlens_q, cu_seqlens_k,
                    std::max<int64_t>(2, group), pages * kPageTokens, 0, false, false));
            })};
}

}  // namespace reins
