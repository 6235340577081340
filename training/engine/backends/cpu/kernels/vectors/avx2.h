// The AVX2 primitives that lanes.h builds on.
#pragma once

#define REINS_VECTORS __attribute__((target("avx2,fma")))

namespace reins::kernels::avx2 {

inline constexpr int64_t kLanes = 8;
inline constexpr int64_t kTileVectors = 2;  // six rows of accumulators fill 12 of the 16 registers
inline constexpr int64_t kPanelWords = 384;
inline constexpr bool kMultipliesPairs = false;

using Floats = float __attribute__((vector_size(32)));
using Words = uint32_t __attribute__((vector_size(32)));

REINS_INLINE __m256i first_lanes(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

REINS_INLINE Floats broadcast(float value) {
    return _mm256_set1_ps(value);
}

REINS_INLINE Floats multiply_add(Floats left, Floats right, Floats sum) {
    return _mm256_fmadd_ps(left, right, sum);
}

// Never defined, since kMultipliesPairs is false.
REINS_VECTORS Floats multiply_add_pairs(Floats left, Floats right, Floats sum);
REINS_VECTORS Floats load_pairs(const std::byte* from, int64_t count);

REINS_INLINE Floats square_root(Floats values) {
    return _mm256_sqrt_ps(values);
}

REINS_INLINE float sum_of(Floats values) {
    const __m128 four = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

REINS_INLINE Floats load_floats(const std::byte* from, int64_t count) {
    const auto* floats = reinterpret_cast<const float*>(from);
    return count >= kLanes ? _mm256_loadu_ps(floats) : _mm256_maskload_ps(floats, first_lanes(count));
}

REINS_INLINE void store_floats(std::byte* to, int64_t count, Floats values) {
    auto* floats = reinterpret_cast<float*>(to);
    if (count >= kLanes) return _mm256_storeu_ps(floats, values);
    _mm256_maskstore_ps(floats, first_lanes(count), values);
}

REINS_INLINE Words load_halves(const std::byte* from, int64_t count) {
    if (count >= kLanes)
        return reinterpret_cast<Words>(
            _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
    __m128i partial{};
    if (count > 0) std::memcpy(&partial, from, 2 * count);
    return reinterpret_cast<Words>(_mm256_cvtepu16_epi32(partial));
}

// Rounds to nearest, ties to even. NaN is handled separately, since rounding its bits could give a number.
REINS_INLINE void store_bfloat16(std::byte* to, int64_t count, Floats values) {
    const auto bits = reinterpret_cast<Words>(values);
    const auto is_nan = reinterpret_cast<Words>(_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
    const auto rounded = reinterpret_cast<__m256i>(((bits + 0x7fff + (bits >> 16 & 1)) | is_nan) >> 16);
    const __m128i halves =
        _mm_packus_epi32(_mm256_castsi256_si128(rounded), _mm256_extracti128_si256(rounded, 1));
    if (count >= kLanes) return _mm_storeu_si128(reinterpret_cast<__m128i*>(to), halves);
    const __m128i partial = halves;
    if (count > 0) std::memcpy(to, &partial, 2 * count);
}

// A wrapper, because a vector type loses its alignment as a template argument.
struct alignas(32) Vector {
    Floats lanes;
};

REINS_INLINE void transpose(std::array<Vector, kLanes>& square) {
    std::array<Vector, kLanes> quarters;
#pragma GCC unroll 2
    for (size_t i = 0; i < kLanes; i += 4) {
        const __m256 first = _mm256_unpacklo_ps(square[i].lanes, square[i + 1].lanes);
        const __m256 second = _mm256_unpackhi_ps(square[i].lanes, square[i + 1].lanes);
        const __m256 third = _mm256_unpacklo_ps(square[i + 2].lanes, square[i + 3].lanes);
        const __m256 fourth = _mm256_unpackhi_ps(square[i + 2].lanes, square[i + 3].lanes);
        quarters[i].lanes = _mm256_shuffle_ps(first, third, 0x44);
        quarters[i + 1].lanes = _mm256_shuffle_ps(first, third, 0xee);
        quarters[i + 2].lanes = _mm256_shuffle_ps(second, fourth, 0x44);
        quarters[i + 3].lanes = _mm256_shuffle_ps(second, fourth, 0xee);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
        square[i].lanes = _mm256_permute2f128_ps(quarters[i].lanes, quarters[i + 4].lanes, 0x20);
        square[i + 4].lanes = _mm256_permute2f128_ps(quarters[i].lanes, quarters[i + 4].lanes, 0x31);
    }
}

}  // namespace reins::kernels::avx2
