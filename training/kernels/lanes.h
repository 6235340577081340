// Sixteen floats at a time: loads and stores of either type, and exp.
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

#include "kernels/kernels.h"

// By function, since a flag for the file would also compile the standard library's templates so.
#define REINS_AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,avx512bf16,fma")))
#define REINS_AVX512_INLINE REINS_AVX512 __attribute__((always_inline)) inline

namespace reins::kernels {

inline constexpr int64_t kLanes = 16;

inline __mmask16 first_lanes(int64_t count) {
    return static_cast<__mmask16>((1U << std::clamp<int64_t>(count, 0, kLanes)) - 1);
}

REINS_AVX512_INLINE __m512 all(float value) {
    return _mm512_set1_ps(value);
}

// One row of a matrix.
struct Line {
    Line(const Matrix& matrix, int64_t row) : data(matrix.at(row)), type(matrix.type) {}
    Line(const void* start, Type its_type)
        : data(static_cast<std::byte*>(const_cast<void*>(start))), type(its_type) {}

    REINS_AVX512_INLINE __m512 load(int64_t at, __mmask16 mask) const {
        if (type == Type::Float32) return _mm512_maskz_loadu_ps(mask, data + 4 * at);
        return _mm512_castsi512_ps(
            _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(mask, data + 2 * at)), 16));
    }

    REINS_AVX512_INLINE void store(int64_t at, __mmask16 mask, __m512 values) const {
        if (type == Type::Float32) return _mm512_mask_storeu_ps(data + 4 * at, mask, values);
        _mm256_mask_storeu_epi16(data + 2 * at, mask, reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(values)));
    }

    std::byte* data;
    Type type;
};

// Within 2 units in the last place, up to 88. Below -87, where subnormal numbers would begin, it is 0.
REINS_AVX512_INLINE __m512 exp_lanes(__m512 x) {
    const __m512 twos = _mm512_roundscale_ps(x * all(1.44269504F), _MM_FROUND_TO_NEAREST_INT);
    // ln 2 in two parts, of which the first multiplies exactly.
    const __m512 rest =
        _mm512_fnmadd_ps(twos, all(-2.12194440e-4F), _mm512_fnmadd_ps(twos, all(0.693359375F), x));
    __m512 series = all(1.0F / 5040);
#pragma GCC unroll 7
    for (const float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
        series = _mm512_fmadd_ps(series, rest, all(coefficient));
    return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(x, all(-87), _CMP_NLT_UQ), series, twos);
}

}  // namespace reins::kernels
