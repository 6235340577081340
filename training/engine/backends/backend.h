// The compute operations that models, generation and the optimizer need.
//
// A rank uses one Backend: `cpu` (AVX), `cuda`, or `libtorch`, the reference. `cpu` and `cuda` fall back to
// the reference for operations that they do not implement.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "engine/backends/operands.h"

namespace reins {

// Attention within each sequence of one packed batch, prepared once for all layers.
class PackedAttention {
public:
    virtual ~PackedAttention() = default;
    // Returns [tokens, num_heads, head_dim]. With a sliding `window`, a token attends to that many tokens,
    // itself included.
    virtual at::Tensor attend(const Qkv& qkv, int64_t window) = 0;
};

class Backend {
public:
    virtual ~Backend() = default;

    virtual std::string name() const = 0;
    // Whether a token's results are bitwise equal in decoding and in a packed forward pass.
    virtual bool is_batch_invariant(at::ScalarType dtype) const = 0;
    // Whether a decode step is captured as a CUDA graph.
    virtual bool uses_graphs() const = 0;

    // Matrix multiplications. These do not record gradients.

    // The sum of left @ right over all terms. If `dtype` is more precise than the operands, the result is not
    // rounded to their dtype first.
    virtual at::Tensor matmul(at::ArrayRef<MatmulOperands> terms,
                              std::optional<at::ScalarType> dtype = std::nullopt) const = 0;
    // sum += left @ right, where `sum` is contiguous float32. The matmul is first rounded to the operands'
    // dtype, as autograd rounds a gradient, so that sharded and unsharded runs are bitwise equal.
    virtual void accumulate_matmul(const at::Tensor& sum, const MatmulOperands& operands) const = 0;
    // An embedding's gradient: sum[indices[i]] += rows[i], in a deterministic order. `sum` is [vocab_size,
    // hidden_size], `indices` [tokens] and `rows` [tokens, hidden_size].
    virtual void accumulate_rows(const at::Tensor& sum, const at::Tensor& indices,
                                 const at::Tensor& rows) const = 0;
    // [tokens, in] @ [out, in]^T, plus an optional [out] `bias` and the LoRA terms, which are sorted by
    // column.
    virtual at::Tensor linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                              std::span<const LoraTerm> terms) const = 0;
    // Writes into `out`, which is contiguous [out, in].
    virtual void dequantize(const Nf4Matrix& matrix, const at::Tensor& out) const = 0;
    // [rows, columns] minus a float32 [columns] row, returned in `dtype`.
    virtual at::Tensor subtract_row(const at::Tensor& matrix, const at::Tensor& row,
                                    at::ScalarType dtype) const = 0;

    // The operations between a block's matmuls. These record gradients, and compute in float32.

    // `input` is [tokens, columns]. If `is_gated`, returns activation(first half) * second half.
    virtual at::Tensor activate(Activation activation, const at::Tensor& input, bool is_gated) const = 0;
    // Normalizes the last dimension of [tokens, hidden_size] or [tokens, num_heads, head_dim].
    virtual at::Tensor rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon,
                                at::ScalarType dtype) const = 0;
    // Adds a branch to the float32 residual stream, and normalizes the sum. Both are [tokens, hidden_size].
    virtual NormedSum add_rms_norm(const at::Tensor& residual, const at::Tensor& branch,
                                   const at::Tensor& weight, double epsilon, at::ScalarType dtype) const = 0;
    // RoPE: rotates each pair (i, i + head_dim / 2) of [tokens, num_heads, head_dim].
    virtual at::Tensor rotate(const at::Tensor& heads, const Rotary& rotary, at::ScalarType dtype) const = 0;
    virtual std::unique_ptr<PackedAttention> packed_attention(const PackedLayout& layout,
                                                              const AttentionOptions& options) const = 0;

    // Generation and the output head. These do not record gradients, and never synchronize with the device.

    // Writes key and value to the KV cache at `slots`, which is [tokens]. If `rotary` is defined, applies
    // RoPE to key and query first. Returns the query, which may be undefined.
    virtual at::Tensor rotate_and_cache(const Qkv& qkv, const Rotary& rotary, const KvLayer& cache,
                                        const at::Tensor& slots) const = 0;
    // Decode attention, with one new token per row. The query and the result are [rows, num_heads, head_dim].
    virtual at::Tensor paged_attention(const at::Tensor& query, const KvLayer& cache, const BlockTable& table,
                                       int64_t window) const = 0;
    // `logits` is float32 [rows, vocab_size]. Also fills `probabilities` if it is defined; it may alias
    // `logits`.
    virtual SoftmaxStats softmax(const at::Tensor& logits, double temperature,
                                 const at::Tensor& probabilities = {}) const = 0;
    // Samples one token per row of [rows, vocab_size], and may overwrite `logits`. `seeds` holds each row's
    // Random state. Rows that are nonzero in the optional `below_min_tokens` cannot sample a stop token. Both
    // are int64 [rows].
    virtual SamplerOutput sample(const at::Tensor& logits, const at::Tensor& seeds,
                                 const at::Tensor& below_min_tokens,
                                 const SamplingParams& sampling) const = 0;

    // The optimizer.

    // `values` is flat float32. Returns float64 [1].
    virtual at::Tensor sum_of_squares(const at::Tensor& values) const = 0;
    // AdamW (Loshchilov and Hutter, 2019). Also zeroes the gradients.
    virtual void adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const = 0;
};

const Backend& libtorch_backend();
// The fastest backend that needs no startup check: `cpu` if the processor supports it, otherwise `libtorch`.
const Backend& default_backend(at::Device device);
// The backend for the selected GPU. The first call compiles the kernels or loads them from the cache, and may
// throw.
const Backend& cuda_backend();

}  // namespace reins
