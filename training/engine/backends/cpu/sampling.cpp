// A fused softmax, and top-p filtering without sorting the vocabulary.
#include <ATen/ATen.h>

#include <array>
#include <bit>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cpu/tasks.h"

namespace reins {
namespace {

// The smallest weight that top-p keeps. Positive floats sort as their bit patterns do, so this builds a
// histogram on the leading bits, and sorts only the bin that contains the threshold.
float top_p_threshold(std::span<const float> weights, double top_p) {
    const auto bin_of = [](float weight) { return (std::bit_cast<uint32_t>(weight) >> 19) & 0xFFF; };
    std::array<double, 0x1000> bins{};
    for (const float weight : weights) bins[bin_of(weight)] += weight;
    double remaining = top_p * std::accumulate(bins.begin(), bins.end(), 0.0);
    size_t edge_bin = bins.size() - 1;
    for (; edge_bin > 0 && bins[edge_bin] < remaining; --edge_bin) remaining -= bins[edge_bin];
    std::vector<float> members;
    std::ranges::copy_if(weights, std::back_inserter(members),
                         [&](float weight) { return bin_of(weight) == edge_bin && weight > 0; });
    std::ranges::sort(members, std::greater());
    for (const float weight : members) {
        if (remaining -= weight; remaining <= 0) return weight;
    }
    return members.empty() ? 0 : members.back();
}

}  // namespace

SoftmaxStats CpuBackend::softmax(const at::Tensor& logits, double temperature,
                                 const at::Tensor& probabilities) const {
    if (probabilities.defined() && !has_kernels(probabilities))
        return LibTorchBackend::softmax(logits, temperature, probabilities);
    const at::Tensor stats = logits.new_empty({logits.size(0), 3});
    auto* const row_stats = static_cast<kernels::SoftmaxRowStats*>(stats.data_ptr());
    const kernels::Matrix all = view_of(logits);
    for_each_row_range(logits, [&](RowRange rows) {
        for (int64_t row = rows.first; row < rows.first + rows.count; ++row) {
            row_stats[row] = kernels::active().softmax(
                {reinterpret_cast<const float*>(all.at(row)), static_cast<size_t>(all.columns)},
                static_cast<float>(1 / temperature), RowRange{row, 1}.of_optional(probabilities));
        }
    });
    return {stats.select(1, 0), stats.select(1, 1), stats.select(1, 2), temperature};
}

void CpuBackend::apply_top_k_top_p(const at::Tensor& weights, int64_t top_k, double top_p) const {
    if (top_k > 0 || top_p >= 1) return LibTorchBackend::apply_top_k_top_p(weights, top_k, top_p);
    in_parallel(weights.size(0), [&](int64_t row) {
        const std::span row_weights(weights.data_ptr<float>() + row * weights.size(1), weights.size(1));
        const float threshold = top_p_threshold(row_weights, top_p);
        for (float& weight : row_weights) weight = weight < threshold ? 0 : weight;
    });
}

}  // namespace reins
