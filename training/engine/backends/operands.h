// What a Backend's operations take and return.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "engine/backends/cpu/kernels/kernels.h"

namespace reins {

// Two matrices of one type.
struct Factors {
    at::Tensor left;
    at::Tensor right;
};

// Adds scale * projected * up^T to the output's columns from `first_column` on.
struct LoraTerm {
    at::Tensor projected;  // [tokens, rank]: the input after the down-projection
    at::Tensor up;         // [columns, rank]
    int64_t first_column = 0;
    double scale = 1;
};

struct Nf4Matrix {
    at::Tensor codes;   // uint8, two values each
    at::Tensor scales;  // float32, one for each block
};

enum class Activation { Silu, Relu, Gelu, GeluTanh };
// By the name that config.json gives it.
Activation activation_named(const std::string& name);

// Both are [tokens, hidden_size].
struct NormedSum {
    at::Tensor sum;
    at::Tensor normed;
};

// Float32 [tokens, head_dim], or undefined where positions are learned. The first half's sines are negative.
struct Rotary {
    at::Tensor cosines;
    at::Tensor sines;

    explicit operator bool() const { return cosines.defined(); }
};

// Each is [tokens, heads, head_dim]. Neighbouring query heads may share a key and value head.
struct Heads {
    at::Tensor query;
    at::Tensor key;
    at::Tensor value;
};

struct Segment {
    int64_t start = 0;
    int64_t length = 0;
};

// Where the sequences of a packed batch lie among its tokens.
struct PackedLayout {
    std::vector<Segment> segments;
    // For each segment, the tokens that come before it: the start of an earlier one, or none.
    std::vector<Segment> prefixes;

    int64_t size() const { return segments.back().start + segments.back().length; }
};

struct AttentionKind {
    at::Device device;
    at::ScalarType type;
    int64_t head_dim = 0;
    bool is_causal = true;
};

// One layer of the KV pool. Both are [slots, key heads, head_dim], and a page is kPageTokens slots.
struct KvLayer {
    at::Tensor keys;
    at::Tensor values;
};

// Where each row of a decode step has its tokens. Those after its prompt start on a new page.
struct PageTable {
    at::Tensor pages;           // int32 [rows, most pages]
    at::Tensor positions;       // [rows]: of the token that attends
    at::Tensor prompt_lengths;  // [rows]: the tokens in the prompt's pages
};

struct Softmax {
    // Each is [rows].
    at::Tensor largest;
    at::Tensor log_sum;
    at::Tensor entropy;
    double temperature = 1;

    // [rows] logits, one of each row, to their log-probabilities.
    at::Tensor logprobs_of(const at::Tensor& logits) const;
};

struct Sampling {
    double temperature = 1;
    int64_t top_k = 0;  // 0 keeps all
    double top_p = 1;
    at::Tensor stop_ids;  // [stop tokens]
};

struct Sampled {
    at::Tensor tokens;  // [rows]
    // [2, rows]: each token's log-probability and the entropy, at the temperature and over the whole
    // vocabulary.
    at::Tensor stats;
};

// The four float32 tensors are contiguous, and have one shape.
struct AdamSlot {
    at::Tensor weight;
    at::Tensor gradient;
    at::Tensor first_moment;
    at::Tensor second_moment;
    bool decays = false;
    at::Tensor narrow;  // if defined, it gets the new weight in bfloat16
};

struct AdamUpdate {
    int64_t count = 1;  // of updates, with this one
    double lr = 0;
    double beta1 = 0;
    double beta2 = 0;
    double epsilon = 0;
    double weight_decay = 0;
    double gradient_scale = 1;

    // What a fused kernel multiplies by, for a tensor that decays.
    kernels::AdamStep coefficients() const;
};

}  // namespace reins
