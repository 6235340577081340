// What LibTorch would do in several passes over memory, in one.
#include <cmath>

#include "kernels/lanes.h"

namespace reins::kernels {
namespace {

// Both curves are x * sigmoid(x * (linear + cubic * x * x)).
struct Gate {
    REINS_AVX512_INLINE Gate(Curve curve, __m512 x) {
        const __m512 linear = all(curve == Curve::Silu ? 1 : 1.5957691216F);
        const __m512 cubic = all(curve == Curve::Silu ? 0 : 0.0713548163F) * x * x;
        open = all(1) / (all(1) + exp_lanes(_mm512_min_ps(all(88), -x * (linear + cubic))));
        slope = open + x * open * (all(1) - open) * (linear + all(3) * cubic);
    }

    __m512 open;
    __m512 slope;  // of the curve
};

REINS_AVX512 float inverse_rms(const Line input, int64_t size, float epsilon) {
    __m512 squares = all(0);
    for (int64_t at = 0; at < size; at += kLanes) {
        const __m512 x = input.load(at, first_lanes(size - at));
        squares = _mm512_fmadd_ps(x, x, squares);
    }
    return 1 / std::sqrt(_mm512_reduce_add_ps(squares) / static_cast<float>(size) + epsilon);
}

REINS_AVX512 void activate_line(Curve curve, int64_t size, const Line input, const Line factor,
                                const Line out) {
    for (int64_t at = 0; at < size; at += kLanes) {
        const __mmask16 mask = first_lanes(size - at);
        const __m512 x = input.load(at, mask);
        const __m512 value = x * Gate(curve, x).open;
        out.store(at, mask, factor.data != nullptr ? value * factor.load(at, mask) : value);
    }
}

REINS_AVX512 void activate_line_backward(Curve curve, int64_t size, const Line input, const Line factor,
                                         const Line by_out, const Line by_input, const Line by_factor) {
    for (int64_t at = 0; at < size; at += kLanes) {
        const __mmask16 mask = first_lanes(size - at);
        const __m512 x = input.load(at, mask);
        const __m512 incoming = by_out.load(at, mask);
        const Gate gate(curve, x);
        if (factor.data != nullptr) by_factor.store(at, mask, incoming * x * gate.open);
        by_input.store(at, mask,
                       incoming * gate.slope * (factor.data != nullptr ? factor.load(at, mask) : all(1)));
    }
}

REINS_AVX512 void norm_line(int64_t size, const Line input, const Line weight, float epsilon,
                            const Line out) {
    const __m512 scale = all(inverse_rms(input, size, epsilon));
    for (int64_t at = 0; at < size; at += kLanes) {
        const __mmask16 mask = first_lanes(size - at);
        out.store(at, mask, input.load(at, mask) * scale * weight.load(at, mask));
    }
}

REINS_AVX512 void norm_line_backward(int64_t size, const Line input, const Line weight, float epsilon,
                                     const Line by_out, const Line by_input, const Line by_weight) {
    const __m512 scale = all(inverse_rms(input, size, epsilon));
    __m512 sum = all(0);
    for (int64_t at = 0; at < size; at += kLanes) {
        const __mmask16 mask = first_lanes(size - at);
        const __m512 product = by_out.load(at, mask) * input.load(at, mask) * scale;
        sum = _mm512_fmadd_ps(product, weight.load(at, mask), sum);
        if (by_weight.data != nullptr) by_weight.store(at, mask, by_weight.load(at, mask) + product);
    }
    const __m512 along = all(_mm512_reduce_add_ps(sum) / static_cast<float>(size)) * scale;
    for (int64_t at = 0; at < size; at += kLanes) {
        const __mmask16 mask = first_lanes(size - at);
        by_input.store(
            at, mask, scale * (by_out.load(at, mask) * weight.load(at, mask) - input.load(at, mask) * along));
    }
}

REINS_AVX512 void rotate_line(int64_t size, int64_t half, const Line input, const Line cosines,
                              const Line sines, float sign, const Line out) {
    for (int64_t head = 0; head < size; head += 2 * half) {
        for (int64_t at = 0; at < half; at += kLanes) {
            const __mmask16 mask = first_lanes(half - at);
            const __m512 first = input.load(head + at, mask);
            const __m512 second = input.load(head + half + at, mask);
            out.store(head + at, mask,
                      first * cosines.load(at, mask) + all(sign) * second * sines.load(at, mask));
            out.store(
                head + half + at, mask,
                second * cosines.load(half + at, mask) + all(sign) * first * sines.load(half + at, mask));
        }
    }
}

REINS_AVX512 void convert_lines(const Matrix input, const Line offset, const Matrix out) {
    for (int64_t row = 0; row < input.rows; ++row) {
        const Line from(input, row);
        const Line to(out, row);
        for (int64_t at = 0; at < input.columns; at += kLanes) {
            const __mmask16 mask = first_lanes(input.columns - at);
            const __m512 value = from.load(at, mask);
            to.store(at, mask, offset.data != nullptr ? value - offset.load(at, mask) : value);
        }
    }
}

REINS_AVX512 double square_line(int64_t size, const Line values) {
    __m512d low = _mm512_setzero_pd();
    __m512d high = _mm512_setzero_pd();
    for (int64_t at = 0; at < size; at += kLanes) {
        const __m512 x = values.load(at, first_lanes(size - at));
        // Squared in float32, so that a gradient whose second moment would overflow is not finite.
        low += _mm512_cvtps_pd(_mm512_castps512_ps256(x * x));
        high += _mm512_cvtps_pd(_mm512_extractf32x8_ps(x * x, 1));
    }
    return _mm512_reduce_add_pd(low + high);
}

REINS_AVX512 void adamw_line(const AdamSpans spans, const AdamStep step) {
    for (int64_t at = 0; at < spans.size; at += kLanes) {
        const __mmask16 mask = first_lanes(spans.size - at);
        const __m512 gradient = _mm512_maskz_loadu_ps(mask, spans.gradient + at) * all(step.gradient_scale);
        __m512 first = _mm512_maskz_loadu_ps(mask, spans.first_moment + at);
        __m512 second = _mm512_maskz_loadu_ps(mask, spans.second_moment + at);
        first += all(step.first_share) * (gradient - first);
        second += all(step.second_share) * (gradient * gradient - second);
        const __m512 weight =
            _mm512_maskz_loadu_ps(mask, spans.weight + at) * all(step.keep) -
            all(step.rate) * first / (_mm512_sqrt_ps(second) * all(step.second_scale) + all(step.epsilon));
        _mm512_mask_storeu_ps(spans.gradient + at, mask, all(0));
        _mm512_mask_storeu_ps(spans.first_moment + at, mask, first);
        _mm512_mask_storeu_ps(spans.second_moment + at, mask, second);
        _mm512_mask_storeu_ps(spans.weight + at, mask, weight);
        if (spans.narrow != nullptr) Line(spans.narrow, Type::Bfloat16).store(at, mask, weight);
    }
}

Line line_if_any(const std::optional<Matrix>& matrix, int64_t row) {
    return matrix ? Line(*matrix, row) : Line(nullptr, Type::Float32);
}

}  // namespace

void activate(Curve curve, const Matrix& input, const std::optional<Matrix>& factor, const Matrix& out) {
    for (int64_t row = 0; row < input.rows; ++row)
        activate_line(curve, input.columns, {input, row}, line_if_any(factor, row), {out, row});
}

void activate_backward(Curve curve, const Matrix& input, const std::optional<Matrix>& factor,
                       const Matrix& by_out, const Matrix& by_input, const std::optional<Matrix>& by_factor) {
    for (int64_t row = 0; row < input.rows; ++row) {
        activate_line_backward(curve, input.columns, {input, row}, line_if_any(factor, row), {by_out, row},
                               {by_input, row}, line_if_any(by_factor, row));
    }
}

void rms_norm(const Matrix& input, const Matrix& weight, float epsilon, const Matrix& out) {
    for (int64_t row = 0; row < input.rows; ++row)
        norm_line(input.columns, {input, row}, {weight, 0}, epsilon, {out, row});
}

void rms_norm_backward(const Matrix& input, const Matrix& weight, float epsilon, const Matrix& by_out,
                       const Matrix& by_input, const std::optional<Matrix>& by_weight) {
    for (int64_t row = 0; row < input.rows; ++row) {
        norm_line_backward(input.columns, {input, row}, {weight, 0}, epsilon, {by_out, row}, {by_input, row},
                           line_if_any(by_weight, 0));
    }
}

void rotate(const Matrix& input, const Matrix& cosines, const Matrix& sines, float sign, const Matrix& out) {
    for (int64_t row = 0; row < input.rows; ++row)
        rotate_line(input.columns, cosines.columns / 2, {input, row}, {cosines, row}, {sines, row}, sign,
                    {out, row});
}

void convert(const Matrix& input, const std::optional<Matrix>& offset, const Matrix& out) {
    convert_lines(input, line_if_any(offset, 0), out);
}

double sum_of_squares(std::span<const float> values) {
    return square_line(std::ssize(values), {values.data(), Type::Float32});
}

void adamw(const AdamSpans& spans, const AdamStep& step) {
    adamw_line(spans, step);
}

}  // namespace reins::kernels
