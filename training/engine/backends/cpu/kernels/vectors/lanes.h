// A vector of floats at a time. This folder is compiled once for each set of instructions, whose header has
// all that differs. A load or store takes the count of values that are left, and a load has zeros past them.
#pragma once

// GCC 12 takes the undefined vectors in its own header for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/backends/cpu/kernels/kernels.h"

// The instructions are allowed by function: a flag would also compile the standard library's templates so.
#define REINS_INLINE REINS_VECTORS __attribute__((always_inline)) inline
#include REINS_INSTRUCTIONS_HEADER

namespace reins::kernels::REINS_INSTRUCTIONS {

struct VectorKernels final : Kernels {
    void multiply(const Matrix& out, std::span<const Term> terms, const std::optional<Matrix>& base,
                  Type rounding) const override;
    SoftmaxFigures softmax(std::span<const float> logits, float scale,
                           const std::optional<Matrix>& probabilities) const override;
    void softmax_backward(const Matrix& probabilities, const Matrix& slopes, float scale) const override;
    void activate(Curve curve, const Matrix& input, const std::optional<Matrix>& factor,
                  const Matrix& out) const override;
    void activate_backward(Curve curve, const Matrix& input, const std::optional<Matrix>& factor,
                           const Matrix& by_out, const Matrix& by_input,
                           const std::optional<Matrix>& by_factor) const override;
    void rms_norm(const Matrix& input, const Matrix& weight, float epsilon, const Matrix& out) const override;
    void rms_norm_backward(const Matrix& input, const Matrix& weight, float epsilon, const Matrix& by_out,
                           const Matrix& by_input, const std::optional<Matrix>& by_weight) const override;
    void rotate(const Matrix& input, const Matrix& cosines, const Matrix& sines, float sign,
                const Matrix& out) const override;
    void convert(const Matrix& input, const std::optional<Matrix>& offset, const Matrix& out) const override;
    double sum_of_squares(std::span<const float> values) const override;
    void adamw(const AdamSpans& spans, const AdamStep& step) const override;
};

// One row of a matrix.
struct Line {
    Line(const Matrix& matrix, int64_t row) : data(matrix.at(row)), type(matrix.type) {}
    Line(const void* start, Type its_type)
        : data(static_cast<std::byte*>(const_cast<void*>(start))), type(its_type) {}

    REINS_INLINE Floats load(int64_t at, int64_t count) const {
        if (type == Type::Float32) return load_floats(data + 4 * at, count);
        return reinterpret_cast<Floats>(load_halves(data + 2 * at, count) << 16);
    }

    REINS_INLINE void store(int64_t at, int64_t count, Floats values) const {
        if (type == Type::Float32) return store_floats(data + 4 * at, count, values);
        store_bfloat16(data + 2 * at, count, values);
    }

    std::byte* data;
    Type type;
};

// `values` in the first `count` lanes, and `rest` in the others.
REINS_INLINE Floats first_of(int64_t count, Floats values, float rest) {
    if (count >= kLanes) return values;
    static constexpr std::array<float, 16> places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Floats place = Line(places.data(), Type::Float32).load(0, kLanes);
    return place < all(static_cast<float>(count)) ? values : all(rest);
}

// Within 2 units in the last place, up to 88. Below -87, where subnormal numbers would begin, it is 0.
REINS_INLINE Floats exp_lanes(Floats x) {
    // Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the low bits with the exponent's bias.
    const Floats shift = all(12582912 + 127);
    const Floats shifted = multiply_add(x, all(1.44269504F), shift);
    const Floats twos = shifted - shift;
    // ln 2 in two parts, of which the first multiplies exactly.
    const Floats rest = multiply_add(twos, all(2.12194440e-4F), multiply_add(twos, all(-0.693359375F), x));
    Floats series = all(1.0F / 5040);
#pragma GCC unroll 7
    for (const float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
        series = multiply_add(series, rest, all(coefficient));
    return x < all(-87) ? all(0) : series * reinterpret_cast<Floats>(reinterpret_cast<Words>(shifted) << 23);
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
