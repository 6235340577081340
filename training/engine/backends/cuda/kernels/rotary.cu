// RoPE, alone or fused with the write into the KV pool. Each block handles one token.
#include "device.cuh"

namespace reins::gpu {

// One thread's part of a head: kVector values of the first half, and the matching values of the second.
struct HeadPart {
    int head, offset, half;
};

__device__ __forceinline__ int parts_of_head(int head_dim) {
    return (head_dim / 2 + kVector - 1) / kVector;
}

__device__ __forceinline__ HeadPart head_part(int part, int head_dim) {
    const int parts_per_head = parts_of_head(head_dim);
    return {part / parts_per_head, part % parts_per_head * kVector, head_dim / 2};
}

// A `sign` of 0 copies.
__device__ __forceinline__ void apply_rope(const Matrix& from, const Matrix& to, Index to_row, HeadPart part,
                                           const Angles& angles, float sign) {
    const int column = part.head * 2 * part.half + part.offset;
    const int count = part.half - part.offset;
    Vector first = load(from, blockIdx.x, column, count);
    Vector second = load(from, blockIdx.x, column + part.half, count);
    if (sign != 0) {
        const Vector cosines = load(angles.cosines, blockIdx.x, part.half + part.offset, count);
        const Vector sines = load(angles.sines, blockIdx.x, part.half + part.offset, count);
#pragma unroll
        for (int i = 0; i < kVector; ++i) {
            const float x = first.at[i];
            const float y = second.at[i];
            first.at[i] = x * cosines.at[i] - sign * y * sines.at[i];
            second.at[i] = y * cosines.at[i] + sign * x * sines.at[i];
        }
    }
    store(to, to_row, column, count, first);
    store(to, to_row, column + part.half, count, second);
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) rotate_heads(const RotateArguments a) {
    for (int part = threadIdx.x; part < a.num_heads * parts_of_head(a.head_dim); part += blockDim.x)
        apply_rope(a.input, a.out, blockIdx.x, head_part(part, a.head_dim), a.angles, a.sign);
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) rotate_and_cache(const CacheArguments a) {
    const int query_parts = a.num_heads * parts_of_head(a.head_dim);
    const int key_parts = a.num_kv_heads * parts_of_head(a.head_dim);
    const float sign = a.angles.cosines.data ? 1.0F : 0.0F;
    const Index slot = a.slots[blockIdx.x];
    for (int part = threadIdx.x; part < query_parts + 2 * key_parts; part += blockDim.x) {
        if (part < key_parts) {
            apply_rope(a.key, a.keys, slot, head_part(part, a.head_dim), a.angles, sign);
        } else if (part < 2 * key_parts) {
            apply_rope(a.value, a.values, slot, head_part(part - key_parts, a.head_dim), a.angles, 0);
        } else {
            apply_rope(a.query, a.rotated_query, blockIdx.x, head_part(part - 2 * key_parts, a.head_dim),
                       a.angles, sign);
        }
    }
}

}  // namespace reins::gpu
