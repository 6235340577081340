// Reins' own kernels for AVX2 and AVX-512. Each runs on the calling thread, and gives a row the same bits
// whatever rows stand around it. None may be called unless available() says so.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace reins::kernels {

enum class Type { Float32, Bfloat16 };

// False also where LibTorch has the faster instructions, and with REINS_KERNELS=libtorch.
bool available(Type type);

// A view. One of its strides, which count elements, is 1.
struct Matrix {
    std::byte* data = nullptr;
    Type type = Type::Float32;
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t row_stride = 0;
    int64_t column_stride = 1;

    int64_t element_bytes() const { return type == Type::Float32 ? 4 : 2; }
    std::byte* at(int64_t row, int64_t column = 0) const {
        return data + (row * row_stride + column * column_stride) * element_bytes();
    }
    Matrix transposed() const { return {data, type, columns, rows, column_stride, row_stride}; }
    Matrix some_rows(int64_t first, int64_t count) const {
        return {at(first), type, count, columns, row_stride, column_stride};
    }
    Matrix some_columns(int64_t first, int64_t count) const {
        return {at(0, first), type, rows, count, row_stride, column_stride};
    }
};

struct Term {
    Matrix left;
    Matrix right;  // of the same type
};

// Of softmax(scale * logits).
struct SoftmaxFigures {
    float largest = 0;  // logit
    float log_sum = 0;  // of exp(scale * (logit - largest))
    float entropy = 0;
};

enum class Curve { GeluTanh, Silu };

struct AdamStep {
    float gradient_scale;
    float first_share, second_share;  // 1 - beta
    float epsilon;
    float keep;          // of the weight, after its decay
    float rate;          // with the first moment's correction
    float second_scale;  // the root of the second moment's correction
};
struct AdamSpans {
    float *weight, *gradient, *first_moment, *second_moment;
    uint16_t* narrow;  // may be null; gets the new weight in bfloat16
    int64_t size;
};

class Kernels {
public:
    virtual ~Kernels() = default;

    // Sums the terms' products in float32, adds `base`, and stores that in `out`. `base` may be `out`, or one
    // row with a row stride of 0. Both have their rows in one piece, as has every matrix below. The sum is
    // rounded to `rounding` before `base` is added.
    virtual void multiply(const Matrix& out, std::span<const Term> terms, const std::optional<Matrix>& base,
                          Type rounding) const = 0;

    // `probabilities` is one row, and may lie over `logits`.
    virtual SoftmaxFigures softmax(std::span<const float> logits, float scale,
                                   const std::optional<Matrix>& probabilities) const = 0;
    // `slopes` holds the gradient by the probabilities, and gets that by the logits.
    virtual void softmax_backward(const Matrix& probabilities, const Matrix& slopes, float scale) const = 0;

    // curve(input), times `factor` if there is one.
    virtual void activate(Curve curve, const Matrix& input, const std::optional<Matrix>& factor,
                          const Matrix& out) const = 0;
    virtual void activate_backward(Curve curve, const Matrix& input, const std::optional<Matrix>& factor,
                                   const Matrix& by_out, const Matrix& by_input,
                                   const std::optional<Matrix>& by_factor) const = 0;

    // Each row over its root mean square, times the one row `weight`.
    virtual void rms_norm(const Matrix& input, const Matrix& weight, float epsilon,
                          const Matrix& out) const = 0;
    // `by_weight` is one float32 row, and is added to.
    virtual void rms_norm_backward(const Matrix& input, const Matrix& weight, float epsilon,
                                   const Matrix& by_out, const Matrix& by_input,
                                   const std::optional<Matrix>& by_weight) const = 0;

    // In each head of [tokens, heads * head_width], x * cosines + sign * (x with its halves swapped) * sines.
    virtual void rotate(const Matrix& input, const Matrix& cosines, const Matrix& sines, float sign,
                        const Matrix& out) const = 0;

    // `input` less the one row `offset`, if there is one, in the type of `out`.
    virtual void convert(const Matrix& input, const std::optional<Matrix>& offset,
                         const Matrix& out) const = 0;

    virtual double sum_of_squares(std::span<const float> values) const = 0;
    // It leaves the gradient 0.
    virtual void adamw(const AdamSpans& spans, const AdamStep& step) const = 0;
};

// For this processor's widest vectors, or for AVX2 with REINS_KERNELS=avx2.
const Kernels& own();

// One head's keys or values, [tokens, head_width]: those of a shared prefix, and then a sequence's own.
struct Context {
    Matrix prefix;
    Matrix own;
};

// Which keys a query sees. The queries are the last tokens.
struct Sight {
    bool is_causal = true;
    int64_t window = 0;  // tokens, with its own; 0 for no limit
};

// `queries` and `out` are [rows, heads * head_width]: all those heads share the keys and values.
void attend(const Matrix& queries, const Context& keys, const Context& values, Sight sight,
            const Matrix& out);

// The gradients by keys and values are float32, and are added to.
struct AttentionGradients {
    Matrix queries;
    Context keys;
    Context values;
};
void attend_backward(const Matrix& queries, const Context& keys, const Context& values, Sight sight,
                     const Matrix& by_out, const AttentionGradients& by);

}  // namespace reins::kernels
