// Paged decode attention in bfloat16, on the tensor cores.
//
// A warp reads one page at a time, and keeps an online softmax for 8 query heads, one per quad. A sum does
// not depend on the order of its terms, so each thread's 16-byte loads serve as its fragments as they are,
// and nothing passes through shared memory until the block's warps are merged.
#include "attention.cuh"
#include "tensor_cores.cuh"

namespace reins::gpu {

static_assert(kTensorCoreHeads == kQuads && kPage == 2 * kQuads);
constexpr int kAttendWarps = kAttendThreads / kWarp;

// The tokens of a row's page that it attends to.
struct PageSpan {
    int begin, end;
};

// A response starts on a new page, so the prompt's last page may end in a gap. Offsets count that gap.
struct RowPages {
    int begin, gap_begin, gap_end, end;

    __device__ __forceinline__ RowPages(const AttendArguments& a, int row) {
        const int length = static_cast<int>(a.positions[row]) + 1;
        const int prompt_length = static_cast<int>(a.prompt_lengths[row]);
        begin = table_offset(prompt_length, a.window > 0 && a.window < length ? length - a.window : 0);
        gap_begin = prompt_length;
        gap_end = table_offset(prompt_length, prompt_length);
        end = table_offset(prompt_length, length - 1) + 1;
    }
    __device__ __forceinline__ PageSpan span(int page) const {
        const int first = page * kPage;
        const int limit = first < gap_end ? min_of(gap_begin, end) : end;
        return {Max()(begin - first, 0), min_of(limit - first, +kPage)};
    }
};

// Element `index` of each of two tokens' values.
__device__ __forceinline__ unsigned interleave(const EightBfloats& first, const EightBfloats& second,
                                               int index) {
    return __byte_perm(first.pairs[index / 2], second.pairs[index / 2], index % 2 == 0 ? 0x5410 : 0x7632);
}

// `kDim` is head_dim, rounded up to 64, 128 or 256.
template <int kDim>
__device__ __forceinline__ void attend_on_tensor_cores(const AttendArguments& a) {
    constexpr int kKeyLoads = kDim / kVector / kQuadLanes;
    constexpr int kValueLoads = kDim / kVector / kQuads;
    const int row = blockIdx.y;
    const HeadTile heads(a, kTensorCoreHeads);
    const int warp = threadIdx.x / kWarp;
    const int quad = threadIdx.x % kWarp / kQuadLanes;
    const int lane = threadIdx.x % kQuadLanes;
    const int vectors = a.head_dim / kVector;

    // Beyond head_dim the query is zero, and the head's last keys and values are read again.
    EightBfloats query[kKeyLoads];
#pragma unroll
    for (int i = 0; i < kKeyLoads; ++i) {
        const int vector = i * kQuadLanes + lane;
        query[i] =
            quad < heads.count && vector < vectors
                ? downcast(load(a.query, row, (heads.first + quad) * a.head_dim + vector * kVector, kVector))
                : EightBfloats{};
    }

    const RowPages tokens(a, row);
    const int first_page = tokens.begin / kPage;
    const int all_pages = (tokens.end - 1) / kPage + 1;
    const int split_size = (all_pages - first_page + a.splits - 1) / a.splits;
    const int begin = first_page + static_cast<int>(blockIdx.z) * split_size;
    const int end = min_of(all_pages, begin + split_size);
    const int* pages = a.block_table + row * a.table_stride;
    const int token_stride = a.num_kv_heads * vectors;

    float max_score = kNoScore;
    float sum = 0;
    float weighted[kValueLoads][kVector][2] = {};
    int next_page = pages[min_of(begin + warp, all_pages - 1)];
    for (int page = begin + warp; page < end; page += kAttendWarps) {
        const Index start = static_cast<Index>(next_page) * kPage * token_stride + heads.kv_head * vectors;
        next_page = pages[min_of(page + kAttendWarps, all_pages - 1)];
        const PageSpan span = tokens.span(page);
        // A slot outside the span may hold NaN, which a weight of zero would not cancel.
        const auto read = [&](const void* cache, int token, int vector) {
            const int valid = min_of(Max()(token, span.begin), span.end - 1);
            return (static_cast<const EightBfloats*>(cache) +
                    start)[valid * token_stride + min_of(vector, vectors - 1)];
        };
        // The thread's four scores, and so its values, are those of these tokens.
        const auto own_token = [&](int index) { return index / 2 * kQuads + 2 * lane + index % 2; };
        EightBfloats keys[2][kKeyLoads];
        EightBfloats values[kValueLoads][4];
#pragma unroll
        for (int i = 0; i < 2 * kKeyLoads; ++i)
            keys[i / kKeyLoads][i % kKeyLoads] =
                read(a.keys, i / kKeyLoads * kQuads + quad, i % kKeyLoads * kQuadLanes + lane);
#pragma unroll
        for (int i = 0; i < 4 * kValueLoads; ++i)
            values[i / 4][i % 4] = read(a.values, own_token(i % 4), i / 4 * kQuads + quad);

        float products[2][2] = {};
#pragma unroll
        for (int i = 0; i < 2 * kKeyLoads; ++i) {
            warp_matmul(products[0], half_of(query[i / 2], i % 2), half_of(keys[0][i / 2], i % 2));
            warp_matmul(products[1], half_of(query[i / 2], i % 2), half_of(keys[1][i / 2], i % 2));
        }
        float scores[4];
        float new_max = max_score;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const bool is_attended = own_token(i) >= span.begin && own_token(i) < span.end;
            scores[i] = is_attended ? products[i / 2][i % 2] * a.scale : negative_infinity();
            new_max = fmaxf(new_max, scores[i]);
        }
        new_max = reduce_lanes(new_max, kQuadLanes, Max());
        const float rescale = exp2f(max_score - new_max);
        max_score = new_max;
        sum *= rescale;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            scores[i] = exp2f(scores[i] - max_score);
            sum += scores[i];
        }
        const Fragment weights{to_bfloat16(scores[0], scores[1]), to_bfloat16(scores[2], scores[3])};
#pragma unroll
        for (int i = 0; i < kValueLoads * kVector; ++i) {
            const EightBfloats(&four)[4] = values[i / kVector];
            float(&sums)[2] = weighted[i / kVector][i % kVector];
            sums[0] *= rescale;
            sums[1] *= rescale;
            warp_matmul(
                sums, weights,
                {interleave(four[0], four[1], i % kVector), interleave(four[2], four[3], i % kVector)});
        }
    }

    __shared__ float max_scores[kQuads][kAttendWarps];
    __shared__ float sums[kQuads][kAttendWarps];
    __shared__ float outputs[kAttendWarps][kQuads][kDim + 1];  // padded against bank conflicts
    sum = reduce_lanes(sum, kQuadLanes, Sum());
    if (lane == 0) {
        max_scores[quad][warp] = max_score;
        sums[quad][warp] = sum;
    }
#pragma unroll
    for (int i = 0; i < kValueLoads * kVector * 2; ++i) {
        const int vector = i / (2 * kVector) * kQuads + 2 * lane + i % 2;
        outputs[warp][quad][vector * kVector + i / 2 % kVector] =
            weighted[i / (2 * kVector)][i / 2 % kVector][i % 2];
    }
    __syncthreads();
    for (int item = threadIdx.x; item < heads.count * kDim; item += kAttendThreads) {
        const int h = item / kDim;
        const int dim = item % kDim;
        if (dim >= a.head_dim) continue;
        SoftmaxPart merged{kNoScore, 0, 0};
#pragma unroll
        for (int w = 0; w < kAttendWarps; ++w) merged.max_score = fmaxf(merged.max_score, max_scores[h][w]);
#pragma unroll
        for (int w = 0; w < kAttendWarps; ++w) merged.add({max_scores[h][w], sums[h][w], outputs[w][h][dim]});
        store_attended(a, heads.first + h, dim, merged);
    }
}

extern "C" __global__ void __launch_bounds__(kAttendThreads) paged_attention_64(const AttendArguments a) {
    attend_on_tensor_cores<64>(a);
}

extern "C" __global__ void __launch_bounds__(kAttendThreads) paged_attention_128(const AttendArguments a) {
    attend_on_tensor_cores<128>(a);
}

extern "C" __global__ void __launch_bounds__(kAttendThreads) paged_attention_256(const AttendArguments a) {
    attend_on_tensor_cores<256>(a);
}

}  // namespace reins::gpu
