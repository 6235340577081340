// Device functions that the kernels share: vectorized float32 and bfloat16 loads and stores, and block
// reductions.
#pragma once

#include "arguments.h"

namespace reins::gpu {

struct Vector {
    float at[kVector];
};
struct alignas(16) FourFloats {
    float at[4];
};
struct alignas(16) EightBfloats {
    unsigned pairs[4];
};

__device__ __forceinline__ float negative_infinity() {
    return __uint_as_float(0xFF800000U);
}

template <typename T>
__device__ __forceinline__ T min_of(T a, T b) {
    return b < a ? b : a;
}

// Rounds to nearest, ties to even.
__device__ __forceinline__ unsigned to_bfloat16(float value) {
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7FC0U : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16;
}

__device__ __forceinline__ Vector upcast(const EightBfloats& packed) {
    Vector values;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        values.at[2 * i] = __uint_as_float(packed.pairs[i] << 16);
        values.at[2 * i + 1] = __uint_as_float(packed.pairs[i] & 0xFFFF0000U);
    }
    return values;
}

__device__ __forceinline__ bool can_vectorize(const void* address, int count) {
    return count >= kVector && reinterpret_cast<Bits>(address) % 16 == 0;
}

// Loads up to `count` values starting at `column`, and fills the rest with zeros.
__device__ __forceinline__ Vector load(const Matrix& matrix, Index row, Index column, int count) {
    const Index offset = row * matrix.stride + column;
    Vector values;
    if (matrix.is_bfloat16) {
        const unsigned short* from = static_cast<const unsigned short*>(matrix.data) + offset;
        if (can_vectorize(from, count)) {
            const EightBfloats packed = *reinterpret_cast<const EightBfloats*>(from);
            return upcast(packed);
        }
#pragma unroll
        for (int i = 0; i < kVector; ++i)
            values.at[i] = i < count ? __uint_as_float(static_cast<unsigned>(from[i]) << 16) : 0.0F;
        return values;
    }
    const float* from = static_cast<const float*>(matrix.data) + offset;
    if (can_vectorize(from, count)) {
        const FourFloats low = reinterpret_cast<const FourFloats*>(from)[0];
        const FourFloats high = reinterpret_cast<const FourFloats*>(from)[1];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            values.at[i] = low.at[i];
            values.at[i + 4] = high.at[i];
        }
        return values;
    }
#pragma unroll
    for (int i = 0; i < kVector; ++i) values.at[i] = i < count ? from[i] : 0.0F;
    return values;
}

__device__ __forceinline__ void store(const Matrix& matrix, Index row, Index column, int count,
                                      const Vector& values) {
    const Index offset = row * matrix.stride + column;
    if (matrix.is_bfloat16) {
        unsigned short* to = static_cast<unsigned short*>(matrix.data) + offset;
        if (can_vectorize(to, count)) {
            EightBfloats packed;
#pragma unroll
            for (int i = 0; i < 4; ++i)
                packed.pairs[i] = to_bfloat16(values.at[2 * i]) | to_bfloat16(values.at[2 * i + 1]) << 16;
            *reinterpret_cast<EightBfloats*>(to) = packed;
            return;
        }
#pragma unroll
        for (int i = 0; i < kVector; ++i) {
            if (i < count) to[i] = static_cast<unsigned short>(to_bfloat16(values.at[i]));
        }
        return;
    }
    float* to = static_cast<float*>(matrix.data) + offset;
    if (can_vectorize(to, count)) {
        reinterpret_cast<FourFloats*>(to)[0] = {{values.at[0], values.at[1], values.at[2], values.at[3]}};
        reinterpret_cast<FourFloats*>(to)[1] = {{values.at[4], values.at[5], values.at[6], values.at[7]}};
        return;
    }
#pragma unroll
    for (int i = 0; i < kVector; ++i) {
        if (i < count) to[i] = values.at[i];
    }
}

__device__ __forceinline__ void store_one(const Matrix& matrix, Index row, Index column, float value) {
    store(matrix, row, column, 1, Vector{{value}});
}

// This thread's first column, for a grid whose y counts column tiles.
__device__ __forceinline__ int tiled_column() {
    return static_cast<int>(blockIdx.y * blockDim.x + threadIdx.x) * kVector;
}

struct Sum {
    template <typename T>
    __device__ __forceinline__ T operator()(T a, T b) const {
        return a + b;
    }
};
struct Max {
    template <typename T>
    __device__ __forceinline__ T operator()(T a, T b) const {
        return b > a ? b : a;
    }
};

// Reduces each group of `lanes` adjacent threads (a power of two). The entire warp must call it, and every
// thread gets the result.
template <typename T, typename Combine>
__device__ __forceinline__ T reduce_lanes(T value, int lanes, Combine combine) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(0xFFFFFFFFU, value, distance));
    return value;
}

// The entire block must call it, and every thread gets the result. The order is fixed, so sums are
// deterministic.
template <typename T, typename Combine>
__device__ __forceinline__ T reduce_block(T value, Combine combine) {
    __shared__ T warp_results[kMaxThreads / kWarp];
    value = reduce_lanes(value, kWarp, combine);
    if (threadIdx.x % kWarp == 0) warp_results[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = warp_results[0];
    for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) value = combine(value, warp_results[warp]);
    __syncthreads();
    return value;
}

}  // namespace reins::gpu
