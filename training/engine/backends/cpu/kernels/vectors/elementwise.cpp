// What LibTorch would do in several passes over memory, in one.
#include <cmath>

#include "engine/backends/cpu/kernels/vectors/lanes.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

// Both curves are x * sigmoid(x * (linear + cubic * x * x)).
struct Gate {
    REINS_INLINE Gate(Curve curve, Floats x) {
        const Floats linear = all(curve == Curve::Silu ? 1 : 1.5957691216F);
        const Floats cubic = all(curve == Curve::Silu ? 0 : 0.0713548163F) * x * x;
        const Floats exponent = -x * (linear + cubic);
        open = all(1) / (all(1) + exp_lanes(exponent > all(88) ? all(88) : exponent));
        slope = open + x * open * (all(1) - open) * (linear + all(3) * cubic);
    }

    Floats open;
    Floats slope;  // of the curve
};

REINS_VECTORS float inverse_rms(const Line input, int64_t size, float epsilon) {
    Floats squares = all(0);
    for (int64_t at = 0; at < size; at += kLanes) {
        const Floats x = input.load(at, size - at);
        squares = multiply_add(x, x, squares);
    }
    return 1 / std::sqrt(sum_of(squares) / static_cast<float>(size) + epsilon);
}

REINS_VECTORS void activate_line(Curve curve, int64_t size, const Line input, const Line factor,
                                 const Line out) {
    for (int64_t at = 0; at < size; at += kLanes) {
        const int64_t count = size - at;
        const Floats x = input.load(at, count);
        const Floats value = x * Gate(curve, x).open;
        out.store(at, count, factor.data != nullptr ? value * factor.load(at, count) : value);
    }
}

REINS_VECTORS void activate_line_backward(Curve curve, int64_t size, const Line input, const Line factor,
                                          const Line by_out, const Line by_input, const Line by_factor) {
    for (int64_t at = 0; at < size; at += kLanes) {
        const int64_t count = size - at;
        const Floats x = input.load(at, count);
        const Floats incoming = by_out.load(at, count);
        const Gate gate(curve, x);
        if (factor.data != nullptr) by_factor.store(at, count, incoming * x * gate.open);
        by_input.store(at, count,
                       incoming * gate.slope * (factor.data != nullptr ? factor.load(at, count) : all(1)));
    }
}

REINS_VECTORS void norm_line(int64_t size, const Line input, const Line weight, float epsilon,
                             const Line out) {
    const Floats scale = all(inverse_rms(input, size, epsilon));
    for (int64_t at = 0; at < size; at += kLanes) {
        const int64_t count = size - at;
        out.store(at, count, input.load(at, count) * scale * weight.load(at, count));
    }
}

REINS_VECTORS void norm_line_backward(int64_t size, const Line input, const Line weight, float epsilon,
                                      const Line by_out, const Line by_input, const Line by_weight) {
    const Floats scale = all(inverse_rms(input, size, epsilon));
    Floats sum = all(0);
    for (int64_t at = 0; at < size; at += kLanes) {
        const int64_t count = size - at;
        const Floats product = by_out.load(at, count) * input.load(at, count) * scale;
        sum = multiply_add(product, weight.load(at, count), sum);
        if (by_weight.data != nullptr) by_weight.store(at, count, by_weight.load(at, count) + product);
    }
    const Floats along = all(sum_of(sum) / static_cast<float>(size)) * scale;
    for (int64_t at = 0; at < size; at += kLanes) {
        const int64_t count = size - at;
        by_input.store(
            at, count,
            scale * (by_out.load(at, count) * weight.load(at, count) - input.load(at, count) * along));
    }
}

REINS_VECTORS void rotate_line(int64_t size, int64_t half, const Line input, const Line cosines,
                               const Line sines, float sign, const Line out) {
    for (int64_t head = 0; head < size; head += 2 * half) {
        for (int64_t at = 0; at < half; at += kLanes) {
            const int64_t count = half - at;
            const Floats first = input.load(head + at, count);
            const Floats second = input.load(head + half + at, count);
            out.store(head + at, count,
                      first * cosines.load(at, count) + all(sign) * second * sines.load(at, count));
            out.store(
                head + half + at, count,
                second * cosines.load(half + at, count) + all(sign) * first * sines.load(half + at, count));
        }
    }
}

REINS_VECTORS void convert_lines(const Matrix input, const Line offset, const Matrix out) {
    for (int64_t row = 0; row < input.rows; ++row) {
        const Line from(input, row);
        const Line to(out, row);
        for (int64_t at = 0; at < input.columns; at += kLanes) {
            const int64_t count = input.columns - at;
            const Floats value = from.load(at, count);
            to.store(at, count, offset.data != nullptr ? value - offset.load(at, count) : value);
        }
    }
}

REINS_VECTORS double square_line(int64_t size, const Line values) {
    // Squared in float32, so that a gradient whose second moment would overflow is not finite. The runs are
    // short, since a long float32 sum would lose digits.
    constexpr int64_t run = 128;
    double total = 0;
    for (int64_t start = 0; start < size; start += run) {
        Floats squares = all(0);
        for (int64_t at = start; at < std::min(size, start + run); at += kLanes) {
            const Floats x = values.load(at, size - at);
            squares = multiply_add(x, x, squares);
        }
        total += sum_of(squares);
    }
    return total;
}

REINS_VECTORS void adamw_line(const AdamSpans spans, const AdamStep step) {
    for (int64_t at = 0; at < spans.size; at += kLanes) {
        const int64_t count = spans.size - at;
        const Floats gradient =
            Line(spans.gradient, Type::Float32).load(at, count) * all(step.gradient_scale);
        Floats first = Line(spans.first_moment, Type::Float32).load(at, count);
        Floats second = Line(spans.second_moment, Type::Float32).load(at, count);
        first += all(step.first_share) * (gradient - first);
        second += all(step.second_share) * (gradient * gradient - second);
        const Floats weight =
            Line(spans.weight, Type::Float32).load(at, count) * all(step.keep) -
            all(step.rate) * first / (square_root(second) * all(step.second_scale) + all(step.epsilon));
        Line(spans.gradient, Type::Float32).store(at, count, all(0));
        Line(spans.first_moment, Type::Float32).store(at, count, first);
        Line(spans.second_moment, Type::Float32).store(at, count, second);
        Line(spans.weight, Type::Float32).store(at, count, weight);
        if (spans.narrow != nullptr) Line(spans.narrow, Type::Bfloat16).store(at, count, weight);
    }
}

Line line_if_any(const std::optional<Matrix>& matrix, int64_t row) {
    return matrix ? Line(*matrix, row) : Line(nullptr, Type::Float32);
}

}  // namespace

void VectorKernels::activate(Curve curve, const Matrix& input, const std::optional<Matrix>& factor,
                             const Matrix& out) const {
    for (int64_t row = 0; row < input.rows; ++row)
        activate_line(curve, input.columns, {input, row}, line_if_any(factor, row), {out, row});
}

void VectorKernels::activate_backward(Curve curve, const Matrix& input, const std::optional<Matrix>& factor,
                                      const Matrix& by_out, const Matrix& by_input,
                                      const std::optional<Matrix>& by_factor) const {
    for (int64_t row = 0; row < input.rows; ++row) {
        activate_line_backward(curve, input.columns, {input, row}, line_if_any(factor, row), {by_out, row},
                               {by_input, row}, line_if_any(by_factor, row));
    }
}

void VectorKernels::rms_norm(const Matrix& input, const Matrix& weight, float epsilon,
                             const Matrix& out) const {
    for (int64_t row = 0; row < input.rows; ++row)
        norm_line(input.columns, {input, row}, {weight, 0}, epsilon, {out, row});
}

void VectorKernels::rms_norm_backward(const Matrix& input, const Matrix& weight, float epsilon,
                                      const Matrix& by_out, const Matrix& by_input,
                                      const std::optional<Matrix>& by_weight) const {
    for (int64_t row = 0; row < input.rows; ++row) {
        norm_line_backward(input.columns, {input, row}, {weight, 0}, epsilon, {by_out, row}, {by_input, row},
                           line_if_any(by_weight, 0));
    }
}

void VectorKernels::rotate(const Matrix& input, const Matrix& cosines, const Matrix& sines, float sign,
                           const Matrix& out) const {
    for (int64_t row = 0; row < input.rows; ++row)
        rotate_line(input.columns, cosines.columns / 2, {input, row}, {cosines, row}, {sines, row}, sign,
                    {out, row});
}

void VectorKernels::convert(const Matrix& input, const std::optional<Matrix>& offset,
                            const Matrix& out) const {
    if (offset || input.type != out.type) return convert_lines(input, line_if_any(offset, 0), out);
    for (int64_t row = 0; row < input.rows; ++row)
        std::memmove(out.at(row), input.at(row), input.columns * input.element_bytes());
}

double VectorKernels::sum_of_squares(std::span<const float> values) const {
    return square_line(std::ssize(values), {values.data(), Type::Float32});
}

void VectorKernels::adamw(const AdamSpans& spans, const AdamStep& step) const {
    adamw_line(spans, step);
}

const Kernels& kernels() {
    static const VectorKernels all_of_them;
    return all_of_them;
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
