// What the float32 and bfloat16 decode attention kernels share.
#pragma once

#include "device.cuh"

namespace reins::gpu {

constexpr float kNoScore = -1e30F;  // finite, so that kNoScore - kNoScore is 0 and not NaN

// A token's index among the slots of its row's pages. A response starts on a new page.
__device__ __forceinline__ int table_offset(int prompt_length, int position) {
    return position < prompt_length ? position : position + (-prompt_length & (kPage - 1));
}

// The block's query heads, which share one KV head.
struct HeadTile {
    int kv_head, first, count;

    __device__ __forceinline__ HeadTile(const AttendArguments& a, int size) {
        const int group_size = a.num_heads / a.num_kv_heads;
        const int tiles = (group_size + size - 1) / size;
        const int first_in_group = blockIdx.x % tiles * size;
        kv_head = blockIdx.x / tiles;
        first = kv_head * group_size + first_in_group;
        count = min_of(size, group_size - first_in_group);
    }
};

// One output value's softmax over some of the tokens. The sums are weighted by exp2(score - max_score).
struct SoftmaxPart {
    float max_score, sum, value;

    // `max_score` must already be the maximum of all parts.
    __device__ __forceinline__ void add(const SoftmaxPart& part) {
        const float rescale = exp2f(part.max_score - max_score);
        sum += rescale * part.sum;
        value += rescale * part.value;
    }
};

// With several splits, stores this split's part for merge_splits.
__device__ __forceinline__ void store_attended(const AttendArguments& a, int head, int dim,
                                               const SoftmaxPart& part) {
    if (a.splits == 1) {
        store_one(a.out, blockIdx.y, head * a.head_dim + dim, part.value / part.sum);
        return;
    }
    const Index row_head = static_cast<Index>(blockIdx.y) * a.num_heads + head;
    float* partial = a.partials + (row_head * a.splits + blockIdx.z) * (a.head_dim + 2);
    partial[dim] = part.value;
    if (dim == 0) {
        partial[a.head_dim] = part.max_score;
        partial[a.head_dim + 1] = part.sum;
    }
}

}  // namespace reins::gpu
