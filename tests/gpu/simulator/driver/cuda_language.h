// The subset of CUDA C++ that Reins's kernels use, defined for the host compiler.
#pragma once

#include <math.h>

#include "driver/fibers.h"

#define __global__ __attribute__((visibility("hidden")))
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __shared__ static
#define __launch_bounds__(...)  // read from the cubin

#define threadIdx (::reins::simulator::thread_indices().thread)
#define blockIdx (::reins::simulator::thread_indices().block)
#define blockDim (::reins::simulator::thread_indices().block_size)
#define gridDim (::reins::simulator::thread_indices().grid_size)

#define __syncthreads() ::reins::simulator::barrier(__LINE__)
#define __shfl_xor_sync(mask, value, distance) shuffled(mask, value, distance, __LINE__)

template <typename T>
__forceinline__ T shuffled(unsigned mask, T value, int distance, int line) {
    if constexpr (sizeof(T) == 4) {
        const uint64_t bits =
            reins::simulator::shuffle_xor(mask, __builtin_bit_cast(uint32_t, value), distance, line);
        return __builtin_bit_cast(T, static_cast<uint32_t>(bits));
    } else {
        return __builtin_bit_cast(
            T, reins::simulator::shuffle_xor(mask, __builtin_bit_cast(uint64_t, value), distance, line));
    }
}

__forceinline__ unsigned __float_as_uint(float value) {
    return __builtin_bit_cast(unsigned, value);
}

__forceinline__ float __uint_as_float(unsigned bits) {
    return __builtin_bit_cast(float, bits);
}

__forceinline__ float rsqrtf(float value) {
    return 1 / sqrtf(value);
}

// No atomic is needed, since a fiber runs until it yields.
template <typename T>
__forceinline__ T atomicAdd(T* address, T value) {
    const T before = *address;
    *address = before + value;
    return before;
}
