// The argument and result types of Backend's operations.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "engine/backends/cpu/kernels/kernels.h"

namespace reins {

// left @ right: [rows, inner] and [inner, columns], of the same dtype.
struct MatmulOperands {
    at::Tensor left;
    at::Tensor right;
};

// Adds scale * projected @ up^T to the output columns that start at `first_column`.
struct LoraTerm {
    at::Tensor projected;  // [tokens, rank]: the input after the down-projection
    at::Tensor up;         // [columns, rank]
    int64_t first_column = 0;
    double scale = 1;
};

struct Nf4Matrix {
    at::Tensor codes;   // uint8, two values per byte
    at::Tensor scales;  // float32, one per block
};

enum class Activation { Silu, Relu, Gelu, GeluTanh };
// `name` is the activation's name in config.json.
Activation parse_activation(const std::string& name);

// Both are [tokens, hidden_size].
struct NormedSum {
    at::Tensor sum;
    at::Tensor normed;
};

// RoPE's tables: float32 [tokens, head_dim], or undefined for learned positions. The sines of the first half
// are negated.
struct Rotary {
    at::Tensor cosines;
    at::Tensor sines;

    explicit operator bool() const { return cosines.defined(); }
};

// Each is [tokens, heads, head_dim]. With grouped-query attention, key and value have fewer heads.
struct Qkv {
    at::Tensor query;
    at::Tensor key;
    at::Tensor value;
};

struct Segment {
    int64_t start = 0;
    int64_t length = 0;
};

// The token range of each sequence in a packed batch.
struct PackedLayout {
    std::vector<Segment> segments;
    // Each segment's shared prefix, which is the start of an earlier segment. Its length is 0 if there is
    // none.
    std::vector<Segment> prefixes;

    int64_t size() const { return segments.back().start + segments.back().length; }
};

struct AttentionOptions {
    at::Device device;
    at::ScalarType dtype;
    int64_t head_dim = 0;
    bool is_causal = true;
};

// One layer of the KV pool. Both are [slots, num_kv_heads, head_dim]. A page (a block, in vLLM) is
// kPageTokens slots.
struct KvLayer {
    at::Tensor keys;
    at::Tensor values;
};

// Maps each row of a decode step to its pages of the KV pool. A row's response starts on a new page.
struct BlockTable {
    at::Tensor pages;           // int32 [rows, max pages per row]
    at::Tensor positions;       // [rows]: the position of the new token
    at::Tensor prompt_lengths;  // [rows]: the number of tokens in the prompt's pages
};

struct SoftmaxStats {
    // Each is [rows].
    at::Tensor max_logit;
    at::Tensor log_sum;
    at::Tensor entropy;
    double temperature = 1;

    // Converts [rows] logits, one from each row, to log-probabilities.
    at::Tensor logprobs_of(const at::Tensor& logits) const;
};

struct SamplingParams {
    double temperature = 1;
    int64_t top_k = 0;  // 0 disables top-k
    double top_p = 1;
    at::Tensor stop_ids;  // [stop tokens]
};

struct SamplerOutput {
    at::Tensor tokens;  // [rows]
    // [2, rows]: the sampled token's log-probability, and the entropy. Both apply the temperature, but not
    // top-k or top-p.
    at::Tensor stats;
};

// One parameter's AdamW tensors. The four float32 tensors are contiguous, and have the same shape.
struct AdamSlot {
    at::Tensor weight;
    at::Tensor gradient;
    at::Tensor first_moment;
    at::Tensor second_moment;
    bool decays = false;
    at::Tensor bf16_weight;  // if defined, receives the updated weight in bfloat16
};

struct AdamUpdate {
    int64_t step = 1;  // counts updates from 1, for the bias correction
    double lr = 0;
    double beta1 = 0;
    double beta2 = 0;
    double epsilon = 0;
    double weight_decay = 0;
    double gradient_scale = 1;

    // The scalars of the fused kernels, for a tensor with weight decay.
    kernels::AdamStep coefficients() const;
};

}  // namespace reins
