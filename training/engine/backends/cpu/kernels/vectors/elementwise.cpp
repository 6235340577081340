// Elementwise kernels, each of which fuses several LibTorch operators into one pass over memory.
#include <cmath>

#include "engine/backends/cpu/kernels/vectors/lanes.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

// SiLU and tanh-GELU are both x * sigmoid(x * (linear + cubic * x * x)).
struct SigmoidGate {
    REINS_INLINE SigmoidGate(ActivationFn activation_fn, Floats x) {
        const Floats linear = broadcast(activation_fn == ActivationFn::Silu ? 1 : 1.5957691216F);
        const Floats cubic = broadcast(activation_fn == ActivationFn::Silu ? 0 : 0.0713548163F) * x * x;
        const Floats exponent = -x * (linear + cubic);
        sigmoid =
            broadcast(1) / (broadcast(1) + exp_lanes(exponent > broadcast(88) ? broadcast(88) : exponent));
        derivative = sigmoid + x * sigmoid * (broadcast(1) - sigmoid) * (linear + broadcast(3) * cubic);
    }

    Floats sigmoid;
    Floats derivative;  // of the activation
};

REINS_VECTORS float inverse_rms(const RowView input, int64_t size, float epsilon) {
    Floats squares = broadcast(0);
    for (int64_t i = 0; i < size; i += kLanes) {
        const Floats x = input.load(i, size - i);
        squares = multiply_add(x, x, squares);
    }
    return 1 / std::sqrt(sum_of(squares) / static_cast<float>(size) + epsilon);
}

REINS_VECTORS void activate_row(ActivationFn activation_fn, int64_t size, const RowView input,
                                const RowView factor, const RowView out) {
    for (int64_t i = 0; i < size; i += kLanes) {
        const int64_t count = size - i;
        const Floats x = input.load(i, count);
        const Floats value = x * SigmoidGate(activation_fn, x).sigmoid;
        out.store(i, count, factor.data != nullptr ? value * factor.load(i, count) : value);
    }
}

REINS_VECTORS void activate_row_backward(ActivationFn activation_fn, int64_t size, const RowView input,
                                         const RowView factor, const RowView grad_output,
                                         const RowView grad_input, const RowView grad_factor) {
    for (int64_t i = 0; i < size; i += kLanes) {
        const int64_t count = size - i;
        const Floats x = input.load(i, count);
        const Floats grad = grad_output.load(i, count);
        const SigmoidGate gate(activation_fn, x);
        if (factor.data != nullptr) grad_factor.store(i, count, grad * x * gate.sigmoid);
        grad_input.store(
            i, count,
            grad * gate.derivative * (factor.data != nullptr ? factor.load(i, count) : broadcast(1)));
    }
}

REINS_VECTORS void norm_row(int64_t size, const RowView input, const RowView weight, float epsilon,
                            const RowView out) {
    const Floats scale = broadcast(inverse_rms(input, size, epsilon));
    for (int64_t i = 0; i < size; i += kLanes) {
        const int64_t count = size - i;
        out.store(i, count, input.load(i, count) * scale * weight.load(i, count));
    }
}

REINS_VECTORS void norm_row_backward(int64_t size, const RowView input, const RowView weight, float epsilon,
                                     const RowView grad_output, const RowView grad_input,
                                     const RowView grad_weight) {
    const Floats scale = broadcast(inverse_rms(input, size, epsilon));
    Floats sum = broadcast(0);
    for (int64_t i = 0; i < size; i += kLanes) {
        const int64_t count = size - i;
        const Floats product = grad_output.load(i, count) * input.load(i, count) * scale;
        sum = multiply_add(product, weight.load(i, count), sum);
        if (grad_weight.data != nullptr) grad_weight.store(i, count, grad_weight.load(i, count) + product);
    }
    const Floats correction = broadcast(sum_of(sum) / static_cast<float>(size)) * scale;
    for (int64_t i = 0; i < size; i += kLanes) {
        const int64_t count = size - i;
        grad_input.store(
            i, count,
            scale * (grad_output.load(i, count) * weight.load(i, count) - input.load(i, count) * correction));
    }
}

REINS_VECTORS void rotate_row(int64_t size, int64_t half, const RowView input, const RowView cosines,
                              const RowView sines, float sign, const RowView out) {
    for (int64_t head = 0; head < size; head += 2 * half) {
        for (int64_t i = 0; i < half; i += kLanes) {
            const int64_t count = half - i;
            const Floats first = input.load(head + i, count);
            const Floats second = input.load(head + half + i, count);
            out.store(head + i, count,
                      first * cosines.load(i, count) + broadcast(sign) * second * sines.load(i, count));
            out.store(head + half + i, count,
                      second * cosines.load(half + i, count) +
                          broadcast(sign) * first * sines.load(half + i, count));
        }
    }
}

REINS_VECTORS void convert_rows(const Matrix input, const RowView offset, const Matrix out) {
    for (int64_t row = 0; row < input.rows; ++row) {
        const RowView from(input, row);
        const RowView to(out, row);
        for (int64_t i = 0; i < input.columns; i += kLanes) {
            const int64_t count = input.columns - i;
            const Floats value = from.load(i, count);
            to.store(i, count, offset.data != nullptr ? value - offset.load(i, count) : value);
        }
    }
}

REINS_VECTORS double row_sum_of_squares(int64_t size, const RowView values) {
    // Squares are float32, so that the result is not finite if a gradient would overflow Adam's second
    // moment. Chunks are short, since a long float32 sum would lose precision.
    constexpr int64_t chunk_size = 128;
    double total = 0;
    for (int64_t start = 0; start < size; start += chunk_size) {
        Floats squares = broadcast(0);
        for (int64_t i = start; i < std::min(size, start + chunk_size); i += kLanes) {
            const Floats x = values.load(i, size - i);
            squares = multiply_add(x, x, squares);
        }
        total += sum_of(squares);
    }
    return total;
}

REINS_VECTORS void adamw_row(const AdamSpans spans, const AdamStep step) {
    for (int64_t i = 0; i < spans.size; i += kLanes) {
        const int64_t count = spans.size - i;
        const Floats gradient =
            RowView(spans.gradient, Dtype::Float32).load(i, count) * broadcast(step.gradient_scale);
        Floats first = RowView(spans.first_moment, Dtype::Float32).load(i, count);
        Floats second = RowView(spans.second_moment, Dtype::Float32).load(i, count);
        first += broadcast(step.one_minus_beta1) * (gradient - first);
        second += broadcast(step.one_minus_beta2) * (gradient * gradient - second);
        const Floats weight =
            RowView(spans.weight, Dtype::Float32).load(i, count) * broadcast(step.decay_factor) -
            broadcast(step.step_size) * first /
                (square_root(second) * broadcast(step.rsqrt_bias_correction2) + broadcast(step.epsilon));
        RowView(spans.gradient, Dtype::Float32).store(i, count, broadcast(0));
        RowView(spans.first_moment, Dtype::Float32).store(i, count, first);
        RowView(spans.second_moment, Dtype::Float32).store(i, count, second);
        RowView(spans.weight, Dtype::Float32).store(i, count, weight);
        if (spans.bf16_weight != nullptr) RowView(spans.bf16_weight, Dtype::Bfloat16).store(i, count, weight);
    }
}

RowView optional_row(const std::optional<Matrix>& matrix, int64_t row) {
    return matrix ? RowView(*matrix, row) : RowView(nullptr, Dtype::Float32);
}

}  // namespace

void VectorKernels::activate(ActivationFn activation_fn, const Matrix& input,
                             const std::optional<Matrix>& factor, const Matrix& out) const {
    for (int64_t row = 0; row < input.rows; ++row)
        activate_row(activation_fn, input.columns, {input, row}, optional_row(factor, row), {out, row});
}

void VectorKernels::activate_backward(ActivationFn activation_fn, const Matrix& input,
                                      const std::optional<Matrix>& factor, const Matrix& grad_output,
                                      const Matrix& grad_input,
                                      const std::optional<Matrix>& grad_factor) const {
    for (int64_t row = 0; row < input.rows; ++row) {
        activate_row_backward(activation_fn, input.columns, {input, row}, optional_row(factor, row),
                              {grad_output, row}, {grad_input, row}, optional_row(grad_factor, row));
    }
}

void VectorKernels::rms_norm(const Matrix& input, const Matrix& weight, float epsilon,
                             const Matrix& out) const {
    for (int64_t row = 0; row < input.rows; ++row)
        norm_row(input.columns, {input, row}, {weight, 0}, epsilon, {out, row});
}

void VectorKernels::rms_norm_backward(const Matrix& input, const Matrix& weight, float epsilon,
                                      const Matrix& grad_output, const Matrix& grad_input,
                                      const std::optional<Matrix>& grad_weight) const {
    for (int64_t row = 0; row < input.rows; ++row) {
        norm_row_backward(input.columns, {input, row}, {weight, 0}, epsilon, {grad_output, row},
                          {grad_input, row}, optional_row(grad_weight, 0));
    }
}

void VectorKernels::rotate(const Matrix& input, const Matrix& cosines, const Matrix& sines, float sign,
                           const Matrix& out) const {
    for (int64_t row = 0; row < input.rows; ++row)
        rotate_row(input.columns, cosines.columns / 2, {input, row}, {cosines, row}, {sines, row}, sign,
                   {out, row});
}

void VectorKernels::convert(const Matrix& input, const std::optional<Matrix>& offset,
                            const Matrix& out) const {
    if (offset || input.dtype != out.dtype) return convert_rows(input, optional_row(offset, 0), out);
    for (int64_t row = 0; row < input.rows; ++row)
        std::memmove(out.at(row), input.at(row), input.columns * input.element_bytes());
}

double VectorKernels::sum_of_squares(std::span<const float> values) const {
    return row_sum_of_squares(std::ssize(values), {values.data(), Dtype::Float32});
}

void VectorKernels::adamw(const AdamSpans& spans, const AdamStep& step) const {
    adamw_row(spans, step);
}

const Kernels& kernels() {
    static const VectorKernels instance;
    return instance;
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
