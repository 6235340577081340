// Paged decode attention (one new token per row), and the gradient of a shared prompt's copies.
//
// A group of `lanes` adjacent threads reads one token's key and value, 16 bytes per thread, and keeps an
// online softmax for kAttendHeads query heads. A block's groups stride over the tokens, and are merged at the
// end. With few rows, a row's tokens are also split over several blocks.
#include "device.cuh"

namespace reins::gpu {

constexpr int kTokensAtOnce = 4;    // so that several loads are in flight
constexpr float kNoScore = -1e30F;  // finite, so that kNoScore - kNoScore is 0 and not NaN

struct EightFloats {
    FourFloats low, high;
};

__device__ __forceinline__ Vector upcast(const EightFloats& packed) {
    Vector values;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        values.at[i] = packed.low.at[i];
        values.at[i + 4] = packed.high.at[i];
    }
    return values;
}

// A response starts on a new page, after its prompt's pages.
__device__ __forceinline__ Index slot_of(const int* pages, int prompt_length, int position) {
    const unsigned offset = position < prompt_length ? position : position + (-prompt_length & (kPage - 1));
    return static_cast<Index>(pages[offset / kPage]) * kPage + offset % kPage;
}

struct OnlineSoftmax {
    float max_score, sum;
    Vector weighted;  // the sum of the values, weighted by exp2(score - max_score)
};

// Merges the block's lane groups, and stores the result. With several splits, stores this split's partial
// result.
__device__ __forceinline__ void finish_heads(const AttendArguments& a, const OnlineSoftmax* states,
                                             int first_head, int head_count) {
    __shared__ float max_scores[kAttendHeads][kAttendThreads];
    __shared__ float sums[kAttendHeads][kAttendThreads];
    __shared__ float weighted[kAttendHeads][kAttendThreads * kVector];
#pragma unroll
    for (int h = 0; h < kAttendHeads; ++h) {
        max_scores[h][threadIdx.x] = states[h].max_score;
        sums[h][threadIdx.x] = states[h].sum;
#pragma unroll
        for (int i = 0; i < kVector; ++i) weighted[h][threadIdx.x * kVector + i] = states[h].weighted.at[i];
    }
    __syncthreads();
    for (int item = threadIdx.x; item < head_count * a.head_dim; item += kAttendThreads) {
        const int h = item / a.head_dim;
        const int dim = item % a.head_dim;
        float max_score = kNoScore;
        for (int leader = 0; leader < kAttendThreads; leader += a.lanes)
            max_score = fmaxf(max_score, max_scores[h][leader]);
        float sum = 0;
        float value = 0;
        for (int leader = 0; leader < kAttendThreads; leader += a.lanes) {
            const float rescale = exp2f(max_scores[h][leader] - max_score);
            sum += rescale * sums[h][leader];
            value += rescale * weighted[h][leader * kVector + dim];
        }
        if (a.splits == 1) {
            store_one(a.out, blockIdx.y, (first_head + h) * a.head_dim + dim, value / sum);
            continue;
        }
        const Index head = static_cast<Index>(blockIdx.y) * a.num_heads + first_head + h;
        float* partial = a.partials + (head * a.splits + blockIdx.z) * (a.head_dim + 2);
        partial[dim] = value;
        if (dim == 0) {
            partial[a.head_dim] = max_score;
            partial[a.head_dim + 1] = sum;
        }
    }
}

template <typename Packed>
__device__ __forceinline__ void paged_attention(const AttendArguments& a) {
    const int row = blockIdx.y;
    const int group_size = a.num_heads / a.num_kv_heads;
    const int tiles = (group_size + kAttendHeads - 1) / kAttendHeads;
    const int kv_head = blockIdx.x / tiles;
    const int first_in_group = blockIdx.x % tiles * kAttendHeads;
    const int first_head = kv_head * group_size + first_in_group;
    const int head_count = min_of(+kAttendHeads, group_size - first_in_group);

    // A lane beyond head_dim has a zero query, and rereads the head's first values.
    const int vectors = a.head_dim / kVector;
    const int lane = threadIdx.x % a.lanes;
    const int vector = lane < vectors ? lane : 0;
    Vector queries[kAttendHeads];
    OnlineSoftmax states[kAttendHeads];
#pragma unroll
    for (int h = 0; h < kAttendHeads; ++h) {
        const bool is_active = h < head_count && lane < vectors;
        queries[h] = is_active ? load(a.query, row, (first_head + h) * a.head_dim + lane * kVector, kVector)
                               : Vector{};
        states[h] = {kNoScore, 0, {}};
    }

    const int length = static_cast<int>(a.positions[row]) + 1;
    const int window_start = a.window > 0 && a.window < length ? length - a.window : 0;
    const int split_size = (length - window_start + a.splits - 1) / a.splits;
    const int begin = window_start + static_cast<int>(blockIdx.z) * split_size;
    const int end = min_of(length, begin + split_size);
    const int* pages = a.block_table + row * a.table_stride;
    const int prompt_length = static_cast<int>(a.prompt_lengths[row]);
    const int groups = kAttendThreads / a.lanes;
    const int group_offset = static_cast<int>(threadIdx.x) / a.lanes * kTokensAtOnce;

    // Every thread runs the same number of iterations, as the warp shuffles require.
    for (int round = begin; round < end; round += groups * kTokensAtOnce) {
        Packed keys[kTokensAtOnce];
        Packed values[kTokensAtOnce];
#pragma unroll
        for (int t = 0; t < kTokensAtOnce; ++t) {
            const Index slot = slot_of(pages, prompt_length, min_of(round + group_offset + t, end - 1));
            const Index index = (slot * a.num_kv_heads + kv_head) * vectors + vector;
            keys[t] = static_cast<const Packed*>(a.keys)[index];
            values[t] = static_cast<const Packed*>(a.values)[index];
        }
        float scores[kAttendHeads][kTokensAtOnce];
#pragma unroll
        for (int t = 0; t < kTokensAtOnce; ++t) {
            const Vector key = upcast(keys[t]);
#pragma unroll
            for (int h = 0; h < kAttendHeads; ++h) {
                scores[h][t] = 0;
#pragma unroll
                for (int i = 0; i < kVector; ++i) scores[h][t] += queries[h].at[i] * key.at[i];
            }
        }
        for (int distance = a.lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
            for (int h = 0; h < kAttendHeads; ++h) {
#pragma unroll
                for (int t = 0; t < kTokensAtOnce; ++t)
                    scores[h][t] += __shfl_xor_sync(0xFFFFFFFFU, scores[h][t], distance);
            }
        }
#pragma unroll
        for (int h = 0; h < kAttendHeads; ++h) {
            OnlineSoftmax& state = states[h];
            float max_score = state.max_score;
#pragma unroll
            for (int t = 0; t < kTokensAtOnce; ++t) {
                scores[h][t] = round + group_offset + t < end ? scores[h][t] * a.scale : negative_infinity();
                max_score = fmaxf(max_score, scores[h][t]);
            }
            const float rescale = exp2f(state.max_score - max_score);
            state.max_score = max_score;
            state.sum *= rescale;
#pragma unroll
            for (int i = 0; i < kVector; ++i) state.weighted.at[i] *= rescale;
#pragma unroll
            for (int t = 0; t < kTokensAtOnce; ++t) {
                const float weight = exp2f(scores[h][t] - max_score);
                const Vector value = upcast(values[t]);
                state.sum += weight;
#pragma unroll
                for (int i = 0; i < kVector; ++i) state.weighted.at[i] += weight * value.at[i];
            }
        }
    }
    finish_heads(a, states, first_head, head_count);
}

extern "C" __global__ void __launch_bounds__(kAttendThreads)
    paged_attention_bfloat16(const AttendArguments a) {
    paged_attention<EightBfloats>(a);
}

extern "C" __global__ void __launch_bounds__(kAttendThreads)
    paged_attention_float32(const AttendArguments a) {
    paged_attention<EightFloats>(a);
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) merge_splits(const AttendArguments a) {
    const int size = a.head_dim + 2;
    const float* partials =
        a.partials + (static_cast<Index>(blockIdx.y) * a.num_heads + blockIdx.x) * a.splits * size;
    for (int dim = threadIdx.x; dim < a.head_dim; dim += blockDim.x) {
        float max_score = kNoScore;
        for (int split = 0; split < a.splits; ++split)
            max_score = fmaxf(max_score, partials[split * size + a.head_dim]);
        float sum = 0;
        float value = 0;
        for (int split = 0; split < a.splits; ++split) {
            const float* partial = partials + split * size;
            const float rescale = exp2f(partial[a.head_dim] - max_score);
            sum += rescale * partial[a.head_dim + 1];
            value += rescale * partial[dim];
        }
        store_one(a.out, blockIdx.y, blockIdx.x * a.head_dim + dim, value / sum);
    }
}

// Sums in float32 and in a deterministic order. index_add_ would use bfloat16 atomics.
extern "C" __global__ void __launch_bounds__(kMaxThreads) sum_copies(const SumCopiesArguments a) {
    const int column = tiled_column();
    const int count = a.columns - column;
    if (count <= 0) return;
    Vector sum = {};
    for (Index copy = a.offsets[blockIdx.x]; copy < a.offsets[blockIdx.x + 1]; ++copy) {
        const Vector values = load(a.copies, a.sources[copy], column, count);
#pragma unroll
        for (int i = 0; i < kVector; ++i) sum.at[i] += values.at[i];
    }
    store(a.out, blockIdx.x, column, count, sum);
}

}  // namespace reins::gpu
