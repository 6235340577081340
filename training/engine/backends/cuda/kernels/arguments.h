// The argument struct of each CUDA kernel. NVRTC compiles this file too, so it includes nothing.
//
// Every kernel is `extern "C" __global__ void NAME(const ARGUMENTS a)`, and its block size is a multiple of
// the warp size.
#pragma once

#define REINS_CUDA_KERNELS(KERNEL)                        \
    KERNEL(activate, ActivateArguments)                   \
    KERNEL(activate_backward, ActivateBackwardArguments)  \
    KERNEL(rms_norm, NormArguments)                       \
    KERNEL(rms_norm_backward, NormBackwardArguments)      \
    KERNEL(rms_norm_weight_gradient, NormWeightArguments) \
    KERNEL(rotate_heads, RotateArguments)                 \
    KERNEL(rotate_and_cache, CacheArguments)              \
    KERNEL(paged_attention_bfloat16, AttendArguments)     \
    KERNEL(paged_attention_float32, AttendArguments)      \
    KERNEL(merge_splits, AttendArguments)                 \
    KERNEL(sum_copies, SumCopiesArguments)                \
    KERNEL(add_lora, LoraArguments)                       \
    KERNEL(dequantize, Nf4Arguments)                      \
    KERNEL(softmax, SoftmaxArguments)                     \
    KERNEL(sample, SampleArguments)                       \
    KERNEL(adamw, AdamArguments)

namespace reins::gpu {

using Index = long long;
using Bits = unsigned long long;

constexpr int kWarp = 32;
constexpr int kMaxThreads = 512;
constexpr int kVector = 8;  // the values that a thread loads at once: 16 bytes of bfloat16

// A float32 or bfloat16 matrix with contiguous rows. An absent optional matrix has null data.
struct Matrix {
    void* data;
    Index stride;  // in elements
    int is_bfloat16;
};

enum class ActivationFn : int { Silu, Relu, Gelu, GeluTanh };

// Grid: (rows, column tiles). out = activation_fn(input) * factor.
struct ActivateArguments {
    Matrix input, factor, out;  // `factor` is optional
    int columns;
    ActivationFn activation_fn;
};
struct ActivateBackwardArguments {
    Matrix input, factor, grad_output, grad_input, grad_factor;
    int columns;
    ActivationFn activation_fn;
};

// Grid: (tokens * num_heads). A row has `num_heads` groups of `size` columns, each normalized separately.
struct NormArguments {
    Matrix input;
    Matrix branch, sum;  // optional: stores sum = input + branch, and normalizes the sum
    Matrix weight, out;
    int num_heads, size;
    float epsilon;
};
struct NormBackwardArguments {
    Matrix input, weight, grad_output;
    Matrix grad_sum;  // optional: added to the result
    Matrix grad_input;
    Matrix grad_branch;  // optional: a copy of `grad_input`
    float* inverse_rms;  // [tokens * num_heads], written for rms_norm_weight_gradient
    int num_heads, size;
    float epsilon;
};
// Grid: (chunks of kNormChunk tokens, column tiles, num_heads).
constexpr int kNormChunk = 32;
struct NormWeightArguments {
    Matrix input, grad_output;
    const float* inverse_rms;
    Matrix partial_grads;  // [chunks * num_heads, size]; the rows sum to the gradient
    int tokens, num_heads, size;
};

// Each is [tokens, head_dim]. The sines of the first half are negated.
struct Angles {
    Matrix cosines, sines;
};
// Grid: (tokens). A `sign` of -1 rotates in the opposite direction, for the backward pass.
struct RotateArguments {
    Matrix input, out;
    Angles angles;
    int num_heads, head_dim;
    float sign;
};
// Grid: (tokens). Without angles, key and value are cached unrotated.
struct CacheArguments {
    Matrix query, key, value, rotated_query;
    Angles angles;
    Matrix keys, values;  // [slots, num_kv_heads * head_dim]
    const Index* slots;   // [tokens]
    int num_heads, num_kv_heads, head_dim;
};

// The grid of paged_attention_* is (num_kv_heads * head tiles, rows, splits), and that of merge_splits is
// (num_heads, rows).
constexpr int kAttendThreads = 128;
constexpr int kAttendHeads = 4;  // query heads that share one load of the keys and values
constexpr int kPage = 16;
struct AttendArguments {
    Matrix query, out;
    const void *keys, *values;    // [slots, num_kv_heads, head_dim], where head_dim is a multiple of kVector
    const int* block_table;       // [rows, table_stride]
    const Index* positions;       // [rows]
    const Index* prompt_lengths;  // [rows]
    float* partials;              // [rows, num_heads, splits, head_dim + 2], if there are several splits
    Index table_stride;
    int num_heads, num_kv_heads, head_dim;
    int lanes;  // threads per token: head_dim / kVector, rounded up to a power of two
    int window, splits;
    float scale;  // includes log2(e), since exp2 is a single GPU instruction
};

// Grid: (tokens, column tiles).
// out[t] is the sum of copies[sources[i]] for offsets[t] <= i < offsets[t + 1].
struct SumCopiesArguments {
    Matrix copies, out;
    const Index *offsets, *sources;
    int columns;
};

// Grid: (column tiles, tiles of kLoraRows rows, terms). out += scale * projected * up^T.
constexpr int kLoraRows = 8;
constexpr int kMaxLoraTerms = 3;
struct LoraTerm {
    Matrix out, projected, up;
    int columns, rank;
    float scale;
};
struct LoraArguments {
    LoraTerm terms[kMaxLoraTerms];
    int rows;
};

// Grid: (tiles of values).
constexpr int kNf4BlockValues = 64;
struct Nf4Arguments {
    const unsigned char* codes;
    const float* scales;
    Matrix out;  // one row
    Index count;
    float levels[16];
};

// Grid: (rows).
struct SoftmaxArguments {
    Matrix logits;
    Matrix probabilities;  // optional, and may alias `logits`
    float* stats;          // [rows, 3]: the largest logit, the log of the sum, and the entropy
    int columns;
    float scale;
};

// Grid: (rows).
struct SampleArguments {
    Matrix logits;                  // float32; suppressed stop tokens are overwritten
    const Bits* seeds;              // [rows]: the state of each row's random stream
    const Index* below_min_tokens;  // [rows], optional: whether to suppress the stop tokens
    const Index* stop_ids;          // [stop_count]
    Index* tokens;                  // [rows]
    float* stats;                   // [2, rows]: the log-probabilities, then the entropies
    int columns, chunk_size, stop_count, top_k;
    float scale, top_p;
};

// Grid: (chunks of kAdamChunk elements, over all tensors).
constexpr int kAdamChunk = 16384;
struct AdamTensor {
    float *weight, *gradient, *first_moment, *second_moment;
    void* bf16_weight;  // if not null, receives the updated weight in bfloat16
    Index size;
    Index first_chunk;
    Index decays;
};
struct AdamArguments {
    const AdamTensor* tensors;
    int count;
    float gradient_scale;
    float one_minus_beta1, one_minus_beta2;
    float epsilon;
    float decay_factor;            // 1 - lr * weight_decay
    float step_size;               // lr / (1 - beta1^step)
    float rsqrt_bias_correction2;  // 1 / sqrt(1 - beta2^step)
};

}  // namespace reins::gpu
