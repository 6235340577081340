// Paged decode attention (one new token per row) in float32, and the gradient of a shared prompt's copies.
//
// A group of `lanes` adjacent threads reads one token's key and value, 16 bytes per thread, and keeps an
// online softmax for kAttendHeads query heads. A block's groups stride over the tokens, and are merged at the
// end. With few rows, a row's tokens are also split over several blocks.
#include "attention.cuh"

namespace reins::gpu {

constexpr int kTokensAtOnce = 4;  // so that several loads are in flight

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

__device__ __forceinline__ Index slot_of(const int* pages, int prompt_length, int position) {
    const unsigned offset = table_offset(prompt_length, position);
    return static_cast<Index>(pages[offset / kPage]) * kPage + offset % kPage;
}

struct OnlineSoftmax {
    float max_score, sum;
    Vector weighted;  // the sum of the values, weighted by exp2(score - max_score)
};

// Merges the block's lane groups, and stores the result.
__device__ __forceinline__ void finish_heads(const AttendArguments& a, const OnlineSoftmax* states,
                                             const HeadTile& heads) {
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
    for (int item = threadIdx.x; item < heads.count * a.head_dim; item += kAttendThreads) {
        const int h = item / a.head_dim;
        const int dim = item % a.head_dim;
        SoftmaxPart merged{kNoScore, 0, 0};
        for (int leader = 0; leader < kAttendThreads; leader += a.lanes)
            merged.max_score = fmaxf(merged.max_score, max_scores[h][leader]);
        for (int leader = 0; leader < kAttendThreads; leader += a.lanes)
            merged.add({max_scores[h][leader], sums[h][leader], weighted[h][leader * kVector + dim]});
        store_attended(a, heads.first + h, dim, merged);
    }
}

extern "C" __global__ void __launch_bounds__(kAttendThreads)
    paged_attention_float32(const AttendArguments a) {
    const int row = blockIdx.y;
    const HeadTile heads(a, kAttendHeads);

    // A lane beyond head_dim has a zero query, and rereads the head's first values.
    const int vectors = a.head_dim / kVector;
    const int lane = threadIdx.x % a.lanes;
    const int vector = lane < vectors ? lane : 0;
    Vector queries[kAttendHeads];
    OnlineSoftmax states[kAttendHeads];
#pragma unroll
    for (int h = 0; h < kAttendHeads; ++h) {
        const bool is_active = h < heads.count && lane < vectors;
        queries[h] = is_active ? load(a.query, row, (heads.first + h) * a.head_dim + lane * kVector, kVector)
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
        EightFloats keys[kTokensAtOnce];
        EightFloats values[kTokensAtOnce];
#pragma unroll
        for (int t = 0; t < kTokensAtOnce; ++t) {
            const Index slot = slot_of(pages, prompt_length, min_of(round + group_offset + t, end - 1));
            const Index index = (slot * a.num_kv_heads + heads.kv_head) * vectors + vector;
            keys[t] = static_cast<const EightFloats*>(a.keys)[index];
            values[t] = static_cast<const EightFloats*>(a.values)[index];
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
    finish_heads(a, states, heads);
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) merge_splits(const AttendArguments a) {
    const int size = a.head_dim + 2;
    const float* partials =
        a.partials + (static_cast<Index>(blockIdx.y) * a.num_heads + blockIdx.x) * a.splits * size;
    for (int dim = threadIdx.x; dim < a.head_dim; dim += blockDim.x) {
        SoftmaxPart merged{kNoScore, 0, 0};
        for (int split = 0; split < a.splits; ++split)
            merged.max_score = fmaxf(merged.max_score, partials[split * size + a.head_dim]);
        for (int split = 0; split < a.splits; ++split) {
            const float* partial = partials + split * size;
            merged.add({partial[a.head_dim], partial[a.head_dim + 1], partial[dim]});
        }
        store_one(a.out, blockIdx.y, blockIdx.x * a.head_dim + dim, merged.value / merged.sum);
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
