#include "engine/backends/cpu/cpu_backend.h"

#include <ATen/ATen.h>

#include "engine/backends/cpu/tasks.h"

namespace reins {

const Backend& default_backend(at::Device device) {
    static const CpuBackend backend;
    return device.is_cpu() && has_kernels(at::kFloat) ? backend : libtorch_backend();
}

bool CpuBackend::is_batch_invariant(at::ScalarType dtype) const {
    return has_kernels(dtype);
}

at::Tensor CpuBackend::sum_of_squares(const at::Tensor& values) const {
    const std::vector<at::Tensor> chunks = values.split(int64_t{1} << 20);
    std::vector<double> sums(chunks.size());
    in_parallel(std::ssize(chunks), [&](int64_t i) {
        sums[i] = kernels::active().sum_of_squares(
            {chunks[i].const_data_ptr<float>(), static_cast<size_t>(chunks[i].numel())});
    });
    return at::tensor(sums, at::kDouble).sum().view({1});
}

// The update is memory-bound, so the fused kernel reads each tensor only once.
void CpuBackend::adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const {
    const auto kernel_casts = [](const AdamSlot& slot) {
        return slot.bf16_weight.defined() && has_kernels(slot.bf16_weight);
    };
    constexpr int64_t chunk_size = int64_t{1} << 18;
    std::vector<std::pair<kernels::AdamSpans, bool>> tasks;
    for (const AdamSlot& slot : slots) {
        for (int64_t offset = 0; offset < slot.weight.numel(); offset += chunk_size) {
            tasks.push_back(
                {{slot.weight.data_ptr<float>() + offset, slot.gradient.data_ptr<float>() + offset,
                  slot.first_moment.data_ptr<float>() + offset, slot.second_moment.data_ptr<float>() + offset,
                  kernel_casts(slot) ? static_cast<uint16_t*>(slot.bf16_weight.data_ptr()) + offset : nullptr,
                  std::min(chunk_size, slot.weight.numel() - offset)},
                 slot.decays});
        }
    }
    const kernels::AdamStep with_decay = update.coefficients();
    in_parallel(std::ssize(tasks), [&](int64_t i) {
        kernels::AdamStep step = with_decay;
        if (!tasks[i].second) step.decay_factor = 1;
        kernels::active().adamw(tasks[i].first, step);
    });
    // LibTorch does only the cast. Its AdamW rounds differently, so using it here would make the weights
    // depend on the sharding.
    for (const AdamSlot& slot : slots) {
        if (slot.bf16_weight.defined() && !kernel_casts(slot))
            slot.bf16_weight.detach().copy_(slot.weight.detach());
    }
}

}  // namespace reins
