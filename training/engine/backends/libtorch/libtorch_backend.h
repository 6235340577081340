// The reference backend: every operation built from LibTorch operators, for any device and dtype.
#pragma once

#include "engine/backends/backend.h"

namespace reins {

class LibTorchBackend : public Backend {
public:
    std::string name() const override { return "libtorch"; }
    bool is_batch_invariant(at::ScalarType /*dtype*/) const override { return false; }
    bool uses_graphs() const override { return false; }

    at::Tensor matmul(at::ArrayRef<MatmulOperands> terms, std::optional<at::ScalarType> dtype) const override;
    void accumulate_matmul(const at::Tensor& sum, const MatmulOperands& operands) const override;
    void accumulate_rows(const at::Tensor& sum, const at::Tensor& indices,
                         const at::Tensor& rows) const override;
    at::Tensor linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                      std::span<const LoraTerm> terms) const override;
    void dequantize(const Nf4Matrix& matrix, const at::Tensor& out) const override;
    at::Tensor subtract_row(const at::Tensor& matrix, const at::Tensor& row,
                            at::ScalarType dtype) const override;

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

    at::Tensor sum_of_squares(const at::Tensor& values) const override;
    void adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const override;

    // Zeroes the weights that top-k (0 disables it) and then top-p filter out. Ties at the threshold are
    // kept. `weights` is contiguous float32 [rows, vocab_size].
    virtual void apply_top_k_top_p(const at::Tensor& weights, int64_t top_k, double top_p) const;
};

// sample() first picks a chunk of this many tokens, and then a token within that chunk.
int64_t sampling_chunk_size(int64_t vocab_size);

}  // namespace reins
