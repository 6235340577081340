// The backend for NVIDIA GPUs (Ampere or newer): cuBLAS, FlashAttention, and Reins's fused kernels.
#pragma once

#include "engine/backends/libtorch/libtorch_backend.h"

namespace reins {

class CudaBackend : public LibTorchBackend {
public:
    std::string name() const override { return "cuda"; }
    bool uses_graphs() const override { return true; }

    at::Tensor linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                      std::span<const LoraTerm> terms) const override;
    void dequantize(const Nf4Matrix& matrix, const at::Tensor& out) const override;

    at::Tensor activate(Activation activation, const at::Tensor& input, bool is_gated) const override;
    at::Tensor rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon,
                        at::ScalarType dtype) const override;
    NormedSum add_rms_norm(const at::Tensor& residual, const at::Tensor& branch, const at::Tensor& weight,
                           double epsilon, at::ScalarType dtype) const override;
    at::Tensor rotate(const at::Tensor& heads, const Rotary& rotary, at::ScalarType dtype) const override;
    std::unique_ptr<PackedAttention> packed_attention(const PackedLayout& layout,
                                                      const AttentionOptions& options) const override;

    at::Tensor rotate_and_cache(const Qkv& qkv, const Rotary& rotary, const KvLayer& cache,
                                const at::Tensor& slots) const override;
    at::Tensor paged_attention(const at::Tensor& query, const KvLayer& cache, const BlockTable& table,
                               int64_t window) const override;
    SoftmaxStats softmax(const at::Tensor& logits, double temperature,
                         const at::Tensor& probabilities) const override;
    SamplerOutput sample(const at::Tensor& logits, const at::Tensor& seeds,
                         const at::Tensor& below_min_tokens, const SamplingParams& sampling) const override;

    void adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const override;
};

}  // namespace reins
