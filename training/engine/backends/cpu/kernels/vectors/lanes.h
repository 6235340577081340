// SIMD helpers that are independent of the instruction set. This folder is compiled once per instruction set,
// whose header has everything that differs. Loads and stores take the number of remaining values, and loads
// fill the other lanes with zeros.
#pragma once

// GCC 12 warns about the deliberately undefined vectors in its own header.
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

// Instruction sets are enabled per function. A compiler flag would also apply to the standard library's
// templates.
#define REINS_INLINE REINS_VECTORS __attribute__((always_inline)) inline
#include REINS_INSTRUCTIONS_HEADER

namespace reins::kernels::REINS_INSTRUCTIONS {

struct VectorKernels final : Kernels {
    void matmul(const Matrix& out, std::span<const MatmulTerm> terms, const std::optional<Matrix>& base,
                Dtype rounding) const override;
    SoftmaxRowStats softmax(std::span<const float> logits, float scale,
                            const std::optional<Matrix>& probabilities) const override;
    void softmax_backward(const Matrix& probabilities, const Matrix& grads, float scale) const override;
    void activate(ActivationFn activation_fn, const Matrix& input, const std::optional<Matrix>& factor,
                  const Matrix& out) const override;
    void activate_backward(ActivationFn activation_fn, const Matrix& input,
                           const std::optional<Matrix>& factor, const Matrix& grad_output,
                           const Matrix& grad_input, const std::optional<Matrix>& grad_factor) const override;
    void rms_norm(const Matrix& input, const Matrix& weight, float epsilon, const Matrix& out) const override;
    void rms_norm_backward(const Matrix& input, const Matrix& weight, float epsilon,
                           const Matrix& grad_output, const Matrix& grad_input,
                           const std::optional<Matrix>& grad_weight) const override;
    void rotate(const Matrix& input, const Matrix& cosines, const Matrix& sines, float sign,
                const Matrix& out) const override;
    void convert(const Matrix& input, const std::optional<Matrix>& offset, const Matrix& out) const override;
    double sum_of_squares(std::span<const float> values) const override;
    void adamw(const AdamSpans& spans, const AdamStep& step) const override;
};

// One row of a matrix.
struct RowView {
    RowView(const Matrix& matrix, int64_t row) : data(matrix.at(row)), dtype(matrix.dtype) {}
    RowView(const void* start, Dtype row_dtype)
        : data(static_cast<std::byte*>(const_cast<void*>(start))), dtype(row_dtype) {}

    REINS_INLINE Floats load(int64_t i, int64_t count) const {
        if (dtype == Dtype::Float32) return load_floats(data + 4 * i, count);
        return reinterpret_cast<Floats>(load_halves(data + 2 * i, count) << 16);
    }

    REINS_INLINE void store(int64_t i, int64_t count, Floats values) const {
        if (dtype == Dtype::Float32) return store_floats(data + 4 * i, count, values);
        store_bfloat16(data + 2 * i, count, values);
    }

    std::byte* data;
    Dtype dtype;
};

// `values` in the first `count` lanes, and `rest` in the others.
REINS_INLINE Floats fill_tail(int64_t count, Floats values, float rest) {
    if (count >= kLanes) return values;
    static constexpr std::array<float, 16> lane_indices = {0, 1, 2,  3,  4,  5,  6,  7,
                                                           8, 9, 10, 11, 12, 13, 14, 15};
    const Floats lane = RowView(lane_indices.data(), Dtype::Float32).load(0, kLanes);
    return lane < broadcast(static_cast<float>(count)) ? values : broadcast(rest);
}

// exp(x), accurate to 2 ULP for x up to 88. Returns 0 below -87, where the result would be subnormal.
REINS_INLINE Floats exp_lanes(Floats x) {
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits together with the exponent bias.
    const Floats shift = broadcast(12582912 + 127);
    const Floats shifted = multiply_add(x, broadcast(1.44269504F), shift);
    const Floats power = shifted - shift;
    // ln 2 is split into two constants, so that multiplying by the first is exact.
    const Floats rest =
        multiply_add(power, broadcast(2.12194440e-4F), multiply_add(power, broadcast(-0.693359375F), x));
    Floats series = broadcast(1.0F / 5040);
#pragma GCC unroll 7
    for (const float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
        series = multiply_add(series, rest, broadcast(coefficient));
    return x < broadcast(-87) ? broadcast(0)
                              : series * reinterpret_cast<Floats>(reinterpret_cast<Words>(shifted) << 23);
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
