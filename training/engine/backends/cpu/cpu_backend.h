// The CPU backend, on Reins's AVX2 and AVX-512 kernels. Unsupported dtypes fall back to the reference.
#pragma once

#include "engine/backends/libtorch/libtorch_backend.h"

namespace reins {

class CpuBackend : public LibTorchBackend {
public:
    std::string name() const override { return "cpu"; }
    bool is_batch_invariant(at::ScalarType dtype) const override;

    at::Tensor matmul(at::ArrayRef<MatmulOperands> terms, std::optional<at::ScalarType> dtype) const override;
    void accumulate_matmul(const at::Tensor& sum, const MatmulOperands& operands) const override;
    at::Tensor linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                      std::span<const LoraTerm> terms) const override;
    at::Tensor subtract_row(const at::Tensor& matrix, const at::Tensor& row,
                            at::ScalarType dtype) const override;

    at::Tensor activate(Activation activation, const at::Tensor& input, bool is_gated) const override;
    at::Tensor rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon,
                        at::ScalarType dtype) const override;
    at::Tensor rotate(const at::Tensor& heads, const Rotary& rotary, at::ScalarType dtype) const override;
    std::unique_ptr<PackedAttention> packed_attention(const PackedLayout& layout,
                                                      const AttentionOptions& options) const override;

    at::Tensor paged_attention(const at::Tensor& query, const KvLayer& cache, const BlockTable& table,
                               int64_t window) const override;
    SoftmaxStats softmax(const at::Tensor& logits, double temperature,
                         const at::Tensor& probabilities) const override;
    void apply_top_k_top_p(const at::Tensor& weights, int64_t top_k, double top_p) const override;

    at::Tensor sum_of_squares(const at::Tensor& values) const override;
    void adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const override;
};

}  // namespace reins
