#include "engine/rollout/kv_pool.h"

#include <ATen/ATen.h>

#include "engine/backends/cuda/runtime.h"

namespace reins {
namespace {

// A rough estimate of what prefill and decode allocate. Preflight's estimate is more precise; this one
// matters only if less memory is free than preflight planned for.
int64_t working_bytes(const Model& model, int64_t rows) {
    const ModelInfo& info = model.info;
    const Placement& placement = model.placement;
    const auto element_bytes = static_cast<int64_t>(at::elementSize(placement.compute_dtype));
    const int64_t token_bytes = 16 * int64_t{info.hidden_size} + 4 * element_bytes * info.intermediate_size;
    const int64_t logits = (placement.backend().uses_graphs() ? 2 : 8) * rows * info.vocab_size * 4;
    const int64_t temporary_weights =
        placement.nf4 || model.gatherer ? 3 * element_bytes * info.layer_parameters() : 0;
    return (placement.micro_batch_tokens() + 2 * rows) * token_bytes + logits + temporary_weights;
}

}  // namespace

int64_t choose_pool_pages(const Model& model, PoolNeeds needs, int64_t max_tokens, int64_t rows) {
    int64_t pages = max_tokens > 0 ? std::min(needs.full_batch, max_tokens / kPageTokens) : needs.full_batch;
    if (model.placement.device.is_cuda()) {
        // A CUDA graph allocates only from the driver, and not from the allocator's cache.
        cuda_runtime().empty_cache();
        const auto [free, total] = cuda_runtime().capacity();
        // NCCL has allocated its buffers by now, so half of the margin is enough.
        const auto margin = static_cast<int64_t>((1 - kUsableGpuFraction) / 2 * static_cast<double>(total));
        const ModelInfo& info = model.info;
        const int64_t page_bytes = kPageTokens * 2 * info.num_layers * info.num_kv_heads * info.head_dim *
                                   static_cast<int64_t>(at::elementSize(model.placement.compute_dtype));
        pages = std::min(pages, (free - margin - working_bytes(model, rows)) / page_bytes);
    }
    return std::max(pages, needs.longest);
}

KvPool::KvPool(const Model& model, int64_t pages) {
    const ModelInfo& info = model.info;
    const at::Tensor buffer =
        at::empty({info.num_layers, 2, (pages + 1) * kPageTokens, info.num_kv_heads, info.head_dim},
                  at::device(model.placement.device).dtype(model.placement.compute_dtype));
    for (const at::Tensor& layer : buffer.unbind()) layers_.push_back({layer[0], layer[1]});
}

}  // namespace reins
