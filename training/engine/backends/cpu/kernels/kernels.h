// Reins's AVX2 and AVX-512 kernels. Each runs on the calling thread, and is batch-invariant: a row's result
// does not depend on the other rows. Call them only if available() is true.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace reins::kernels {

enum class Dtype { Float32, Bfloat16 };

// Also false where LibTorch has faster instructions, and with REINS_KERNELS=libtorch.
bool available(Dtype dtype);

// A strided view. Strides count elements, and one of them is 1.
struct Matrix {
    std::byte* data = nullptr;
    Dtype dtype = Dtype::Float32;
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t row_stride = 0;
    int64_t column_stride = 1;

    int64_t element_bytes() const { return dtype == Dtype::Float32 ? 4 : 2; }
    std::byte* at(int64_t row, int64_t column = 0) const {
        return data + (row * row_stride + column * column_stride) * element_bytes();
    }
    Matrix transposed() const { return {data, dtype, columns, rows, column_stride, row_stride}; }
    Matrix slice_rows(int64_t first, int64_t count) const {
        return {at(first), dtype, count, columns, row_stride, column_stride};
    }
    Matrix slice_columns(int64_t first, int64_t count) const {
        return {at(0, first), dtype, rows, count, row_stride, column_stride};
    }
};

struct MatmulTerm {
    Matrix left;
    Matrix right;  // same dtype as `left`
};

// Statistics of softmax(scale * logits).
struct SoftmaxRowStats {
    float max_logit = 0;
    float log_sum = 0;  // the log of the sum of exp(scale * (logit - max_logit))
    float entropy = 0;
};

enum class ActivationFn { GeluTanh, Silu };

struct AdamStep {
    float gradient_scale;
    float one_minus_beta1, one_minus_beta2;
    float epsilon;
    float decay_factor;            // 1 - lr * weight_decay
    float step_size;               // lr / (1 - beta1^step)
    float rsqrt_bias_correction2;  // 1 / sqrt(1 - beta2^step)
};
struct AdamSpans {
    float *weight, *gradient, *first_moment, *second_moment;
    uint16_t* bf16_weight;  // if not null, receives the updated weight in bfloat16
    int64_t size;
};

class Kernels {
public:
    virtual ~Kernels() = default;

    // out = base + the sum of left @ right over all terms. The sum is accumulated in float32, and rounded to
    // `rounding` before `base` is added. `base` may alias `out`, or be one row with a row stride of 0. Both
    // have contiguous rows, as does every matrix in the functions below.
    virtual void matmul(const Matrix& out, std::span<const MatmulTerm> terms,
                        const std::optional<Matrix>& base, Dtype rounding) const = 0;

    // `probabilities` is one row, and may alias `logits`.
    virtual SoftmaxRowStats softmax(std::span<const float> logits, float scale,
                                    const std::optional<Matrix>& probabilities) const = 0;
    // In place: `grads` holds the probabilities' gradient on entry, and the logits' gradient on return.
    virtual void softmax_backward(const Matrix& probabilities, const Matrix& grads, float scale) const = 0;

    // activation_fn(input), times `factor` if there is one.
    virtual void activate(ActivationFn activation_fn, const Matrix& input,
                          const std::optional<Matrix>& factor, const Matrix& out) const = 0;
    virtual void activate_backward(ActivationFn activation_fn, const Matrix& input,
                                   const std::optional<Matrix>& factor, const Matrix& grad_output,
                                   const Matrix& grad_input,
                                   const std::optional<Matrix>& grad_factor) const = 0;

    // Divides each row by its root mean square, and multiplies it by the single row `weight`.
    virtual void rms_norm(const Matrix& input, const Matrix& weight, float epsilon,
                          const Matrix& out) const = 0;
    // Accumulates into `grad_weight`, which is one float32 row.
    virtual void rms_norm_backward(const Matrix& input, const Matrix& weight, float epsilon,
                                   const Matrix& grad_output, const Matrix& grad_input,
                                   const std::optional<Matrix>& grad_weight) const = 0;

    // RoPE on each head of [tokens, heads * head_dim]: x * cosines + sign * (x with its halves swapped) *
    // sines.
    virtual void rotate(const Matrix& input, const Matrix& cosines, const Matrix& sines, float sign,
                        const Matrix& out) const = 0;

    // Casts `input` to the dtype of `out`, after subtracting the single row `offset` if there is one.
    virtual void convert(const Matrix& input, const std::optional<Matrix>& offset,
                         const Matrix& out) const = 0;

    virtual double sum_of_squares(std::span<const float> values) const = 0;
    // Also zeroes the gradient.
    virtual void adamw(const AdamSpans& spans, const AdamStep& step) const = 0;
};

// The kernels for this processor's widest vectors, or for AVX2 with REINS_KERNELS=avx2.
const Kernels& active();

// One head's keys or values, [tokens, head_dim]: a shared prefix, followed by the sequence's own tokens.
struct KvSequence {
    Matrix prefix;
    Matrix own;
};

// Which keys a query attends to. The queries are the last tokens of the sequence.
struct AttentionMask {
    bool is_causal = true;
    int64_t window = 0;  // the sliding window, including the query's token; 0 for none
};

// `queries` and `out` are [rows, heads * head_dim]. All of these heads share one KV head.
void attend(const Matrix& queries, const KvSequence& keys, const KvSequence& values, AttentionMask mask,
            const Matrix& out);

// The key and value gradients are float32, and are accumulated into.
struct AttentionGradients {
    Matrix queries;
    KvSequence keys;
    KvSequence values;
};
void attend_backward(const Matrix& queries, const KvSequence& keys, const KvSequence& values,
                     AttentionMask mask, const Matrix& grad_output, const AttentionGradients& grads);

}  // namespace reins::kernels
