// The AVX-512 primitives that lanes.h builds on.
#pragma once

#define REINS_VECTORS __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,avx512bf16,fma")))

namespace reins::kernels::avx512 {

inline constexpr int64_t kLanes = 16;
inline constexpr int64_t kTileVectors = 4;  // six rows of accumulators fill 24 of the 32 registers
inline constexpr int64_t kPanelWords = 768;
inline constexpr bool kMultipliesPairs = true;

using Floats = float __attribute__((vector_size(64)));
using Words = uint32_t __attribute__((vector_size(64)));

inline __mmask16 first_lanes(int64_t count) {
    return static_cast<__mmask16>((1U << std::clamp<int64_t>(count, 0, kLanes)) - 1);
}

REINS_INLINE Floats broadcast(float value) {
    return _mm512_set1_ps(value);
}

REINS_INLINE Floats multiply_add(Floats left, Floats right, Floats sum) {
    return _mm512_fmadd_ps(left, right, sum);
}

REINS_INLINE Floats multiply_add_pairs(Floats left, Floats right, Floats sum) {
    return _mm512_dpbf16_ps(sum, reinterpret_cast<__m512bh>(left), reinterpret_cast<__m512bh>(right));
}

REINS_INLINE Floats square_root(Floats values) {
    return _mm512_sqrt_ps(values);
}

REINS_INLINE float sum_of(Floats values) {
    return _mm512_reduce_add_ps(values);
}

REINS_INLINE Floats load_floats(const std::byte* from, int64_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

REINS_INLINE void store_floats(std::byte* to, int64_t count, Floats values) {
    _mm512_mask_storeu_ps(to, first_lanes(count), values);
}

REINS_INLINE Words load_halves(const std::byte* from, int64_t count) {
    return reinterpret_cast<Words>(_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(first_lanes(count), from)));
}

// `count` counts bfloat16 values, two per lane.
REINS_INLINE Floats load_pairs(const std::byte* from, int64_t count) {
    const auto mask = static_cast<__mmask32>((uint64_t{1} << std::clamp<int64_t>(count, 0, 2 * kLanes)) - 1);
    return _mm512_castsi512_ps(_mm512_maskz_loadu_epi16(mask, from));
}

REINS_INLINE void store_bfloat16(std::byte* to, int64_t count, Floats values) {
    _mm256_mask_storeu_epi16(to, first_lanes(count), reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(values)));
}

// A wrapper, because a vector type loses its alignment as a template argument.
struct alignas(64) Vector {
    Floats lanes;
};

REINS_INLINE void transpose(std::array<Vector, kLanes>& square) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    // Four perfect shuffles rotate an element's 8-bit index by four bits, which swaps its row and column.
#pragma GCC unroll 4
    for (int round = 0; round < 4; ++round) {
        std::array<Vector, kLanes> next;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; ++i) {
            next[2 * i].lanes = _mm512_permutex2var_ps(square[i].lanes, low, square[i + 8].lanes);
            next[2 * i + 1].lanes = _mm512_permutex2var_ps(square[i].lanes, high, square[i + 8].lanes);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < kLanes; ++i) square[i].lanes = next[i].lanes;
    }
}

}  // namespace reins::kernels::avx512
