// The softmax over the vocabulary, and token sampling. Each block handles one row of logits.
#include "device.cuh"

namespace reins::gpu {

// Calls `use` on each logit that this thread handles in the block's row.
template <typename Use>
__device__ __forceinline__ void for_each_logit(const Matrix& logits, int columns, Use use) {
    for (int offset = threadIdx.x * kVector; offset < columns; offset += blockDim.x * kVector) {
        const Vector values = load(logits, blockIdx.x, offset, columns - offset);
#pragma unroll
        for (int i = 0; i < kVector; ++i) {
            if (offset + i < columns) use(values.at[i]);
        }
    }
}

__device__ __forceinline__ float thread_max(const Matrix& logits, int columns) {
    float max_logit = negative_infinity();
    for_each_logit(logits, columns, [&](float logit) { max_logit = fmaxf(max_logit, logit); });
    return max_logit;
}

struct RowStats {
    float max_logit, sum, entropy;
};

__device__ __forceinline__ RowStats row_stats(const Matrix& logits, int columns, float scale) {
    const float max_logit = reduce_block(thread_max(logits, columns), Max());
    float sum = 0;
    float weighted = 0;
    for_each_logit(logits, columns, [&](float logit) {
        const float exponent = (logit - max_logit) * scale;
        const float weight = expf(exponent);
        sum += weight;
        weighted += weight * fmaxf(exponent, -1000.0F);  // the clamp avoids 0 * infinity
    });
    sum = reduce_block(sum, Sum());
    return {max_logit, sum, logf(sum) - reduce_block(weighted, Sum()) / sum};
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) softmax(const SoftmaxArguments a) {
    const RowStats stats = row_stats(a.logits, a.columns, a.scale);
    if (threadIdx.x == 0) {
        float* out = a.stats + 3 * static_cast<Index>(blockIdx.x);
        out[0] = stats.max_logit;
        out[1] = logf(stats.sum);
        out[2] = stats.entropy;
    }
    if (!a.probabilities.data) return;
    const float inverse = 1 / stats.sum;
    for (int offset = threadIdx.x * kVector; offset < a.columns; offset += blockDim.x * kVector) {
        Vector values = load(a.logits, blockIdx.x, offset, a.columns - offset);
#pragma unroll
        for (int i = 0; i < kVector; ++i)
            values.at[i] = expf((values.at[i] - stats.max_logit) * a.scale) * inverse;
        store(a.probabilities, blockIdx.x, offset, a.columns - offset, values);
    }
}

// A token's probability divided by that of the most likely token, so from 0 to 1.
struct Weights {
    float max_logit, scale;

    __device__ __forceinline__ float operator()(float logit) const {
        return expf((logit - max_logit) * scale);
    }
};

constexpr float kMassUnits = 1099511627776.0F;  // 2^40: integer sums do not depend on the order
constexpr int kRadixBits = 10;
constexpr int kRadixBins = 1 << kRadixBits;

// Radix select: the smallest weight in the smallest set of top tokens that reaches `target`, which counts
// tokens or mass units. A weight's 30 bits sort as its value does, so three histograms replace a sort.
// Weights below `floor` are known to be excluded, and skipping them avoids most of the atomics.
__device__ __forceinline__ float radix_select(const SampleArguments& a, Weights weights, float floor,
                                              Bits target, bool counts_tokens) {
    __shared__ Bits bins[kRadixBins];
    __shared__ Bits remaining;
    __shared__ unsigned found;
    unsigned prefix = 0;
    for (int shift = 2 * kRadixBits; shift >= 0; shift -= kRadixBits) {
        for (int bin = threadIdx.x; bin < kRadixBins; bin += blockDim.x) bins[bin] = 0;
        __syncthreads();
        for_each_logit(a.logits, a.columns, [&](float logit) {
            const float weight = weights(logit);
            const unsigned bits = __float_as_uint(weight) >> shift;
            if (weight >= floor && weight > 0 && bits >> kRadixBits == prefix) {
                atomicAdd(&bins[bits % kRadixBins],
                          counts_tokens ? Bits{1} : static_cast<Bits>(weight * kMassUnits));
            }
        });
        __syncthreads();
        if (threadIdx.x == 0) {
            unsigned bin = kRadixBins - 1;
            for (; bin > 0 && bins[bin] < target; --bin) target -= bins[bin];
            found = bin;
            remaining = target;
        }
        __syncthreads();
        prefix = prefix << kRadixBits | found;
        target = remaining;
    }
    return fmaxf(floor, __uint_as_float(prefix));
}

// The smallest weight that survives top-k and then top-p.
__device__ __forceinline__ float weight_threshold(const SampleArguments& a, Weights weights) {
    float threshold = 0;
    if (a.top_k > 0 && a.top_k < a.columns) {
        // At least blockDim.x tokens are as large as the smallest per-thread maximum.
        const float lower_bound = -reduce_block(-weights(thread_max(a.logits, a.columns)), Max());
        threshold = radix_select(a, weights, a.top_k <= static_cast<int>(blockDim.x) ? lower_bound : 0.0F,
                                 a.top_k, true);
    }
    if (a.top_p >= 1) return threshold;
    float mass = 0;
    for_each_logit(a.logits, a.columns, [&](float logit) {
        const float weight = weights(logit);
        mass += weight >= threshold ? weight : 0.0F;
    });
    mass = reduce_block(mass, Sum());
    // The tokens below this floor sum to less than half of the mass that top-p drops.
    const float floor = fmaxf(threshold, 0.5F * (1 - a.top_p) * mass / a.columns);
    return radix_select(a, weights, floor, static_cast<Bits>(a.top_p * mass * kMassUnits) + 1, false);
}

// -log(uniform()) for the index-th number of the Random (base/random.h) that has this state.
__device__ __forceinline__ float exponential_noise(Bits state, int index) {
    Bits z = state + (index + 1) * 0x9E3779B97F4A7C15ULL;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    z ^= z >> 31;
    return static_cast<float>(-log((static_cast<double>(z >> 12) + 0.5) / 4503599627370496.0));
}

// Packs a score and an index, so that the maximum has the best score, and on a tie the lowest index.
__device__ __forceinline__ Bits race_entry(float score, int index) {
    return static_cast<Bits>(__float_as_uint(score)) << 32 | (0x7FFFFFFFU - index);
}

__device__ __forceinline__ int race_winner(Bits best) {
    return 0x7FFFFFFF - static_cast<int>(reduce_block(best, Max()) & 0x7FFFFFFFU);
}

// The two exponential races of LibTorchBackend::sample(): among chunks of `chunk_size` tokens, then within
// the winning chunk.
extern "C" __global__ void __launch_bounds__(kMaxThreads) sample(const SampleArguments a) {
    const int row = blockIdx.x;
    float* logits = static_cast<float*>(a.logits.data) + row * a.logits.stride;
    const RowStats unfiltered = row_stats(a.logits, a.columns, a.scale);
    Weights weights{unfiltered.max_logit, a.scale};
    if (a.below_min_tokens && a.below_min_tokens[row]) {
        for (int i = threadIdx.x; i < a.stop_count; i += blockDim.x)
            logits[a.stop_ids[i]] = negative_infinity();
        __syncthreads();
        weights.max_logit = reduce_block(thread_max(a.logits, a.columns), Max());
    }
    const float threshold = weight_threshold(a, weights);
    const auto kept_weight = [&](int token) {
        const float weight = weights(logits[token]);
        return weight >= threshold ? weight : 0.0F;
    };

    const Bits seed = a.seeds[row];
    Bits best = 0;
    for (int chunk = threadIdx.x / kWarp; chunk * a.chunk_size < a.columns; chunk += blockDim.x / kWarp) {
        const int end = min_of(a.columns, (chunk + 1) * a.chunk_size);
        float sum = 0;
#pragma unroll 4
        for (int token = chunk * a.chunk_size + threadIdx.x % kWarp; token < end; token += kWarp)
            sum += kept_weight(token);
        sum = reduce_lanes(sum, kWarp, Sum());
        if (threadIdx.x % kWarp == 0)
            best = Max()(best, race_entry(sum / exponential_noise(seed, chunk), chunk));
    }
    const int first = race_winner(best) * a.chunk_size;
    best = 0;
    for (int i = threadIdx.x; i < a.chunk_size && first + i < a.columns; i += blockDim.x)
        best = Max()(best, race_entry(kept_weight(first + i) / exponential_noise(seed, a.chunk_size + i), i));
    const int token = first + race_winner(best);
    if (threadIdx.x != 0) return;
    a.tokens[row] = token;
    a.stats[row] = (logits[token] - unfiltered.max_logit) * a.scale - logf(unfiltered.sum);
    a.stats[gridDim.x + row] = unfiltered.entropy;
}

}  // namespace reins::gpu
