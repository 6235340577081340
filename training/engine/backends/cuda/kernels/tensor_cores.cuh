// A bfloat16 matrix product that a warp computes on the tensor cores.
#pragma once

#include "device.cuh"

namespace reins::gpu {

// A warp holds a matrix as 8 quads of 4 adjacent threads.
constexpr int kQuads = 8;
constexpr int kQuadLanes = 4;

// Four bfloat16 values along the summed dimension.
struct Fragment {
    unsigned low, high;
};

#ifdef __CUDA_ARCH__
// sums [8, 8] += left [8, 16] * right [8, 16]^T. Quad q supplies row q of both operands, and its lane l gets
// sums[q][2l] and sums[q][2l + 1]. The instruction has 16 rows, of which the last 8 stay unused.
__device__ __forceinline__ void warp_matmul(float (&sums)[2], Fragment left, Fragment right) {
    float unused[2];
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %6, %5, %6}, {%7, %8}, {%0, %1, %9, %9};"
        : "+f"(sums[0]), "+f"(sums[1]), "=f"(unused[0]), "=f"(unused[1])
        : "r"(left.low), "r"(left.high), "r"(0U), "r"(right.low), "r"(right.high), "f"(0.0F));
}
#else
// The simulated GPU's.
__device__ __forceinline__ void warp_matmul(float (&sums)[2], Fragment left, Fragment right) {
    simulate_warp_matmul(sums, __builtin_bit_cast(Bits, left), __builtin_bit_cast(Bits, right));
}
#endif

// The first or second four of eight values.
__device__ __forceinline__ Fragment half_of(const EightBfloats& values, int half) {
    return {values.pairs[2 * half], values.pairs[2 * half + 1]};
}

}  // namespace reins::gpu
