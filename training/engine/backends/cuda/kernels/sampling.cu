// The softmax over a vocabulary, and drawing a token from it. A block takes one row of logits.
#include "device.cuh"

namespace reins::gpu {

// Calls `use` with each logit of this thread's share of the block's row.
template <typename Use>
__device__ __forceinline__ void for_logits(const Matrix& logits, int columns, Use use) {
    for (int at = threadIdx.x * kVector; at < columns; at += blockDim.x * kVector) {
        const Vector values = load(logits, blockIdx.x, at, columns - at);
#pragma unroll
        for (int i = 0; i < kVector; ++i) {
            if (at + i < columns) use(values.at[i]);
        }
    }
}

__device__ __forceinline__ float largest_of_thread(const Matrix& logits, int columns) {
    float largest = negative_infinity();
    for_logits(logits, columns, [&](float logit) { largest = fmaxf(largest, logit); });
    return largest;
}

struct RowStats {
    float largest, sum, entropy;
};

__device__ __forceinline__ RowStats row_stats(const Matrix& logits, int columns, float scale) {
    const float largest = reduce_block(largest_of_thread(logits, columns), Largest());
    float sum = 0;
    float weighted = 0;
    for_logits(logits, columns, [&](float logit) {
        const float exponent = (logit - largest) * scale;
        const float weight = expf(exponent);
        sum += weight;
        weighted += weight * fmaxf(exponent, -1000.0F);  // the bound keeps 0 * infinity out
    });
    sum = reduce_block(sum, Sum());
    return {largest, sum, logf(sum) - reduce_block(weighted, Sum()) / sum};
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) softmax(const SoftmaxArguments a) {
    const RowStats stats = row_stats(a.logits, a.columns, a.scale);
    if (threadIdx.x == 0) {
        float* out = a.stats + 3 * static_cast<Index>(blockIdx.x);
        out[0] = stats.largest;
        out[1] = logf(stats.sum);
        out[2] = stats.entropy;
    }
    if (!a.probabilities.data) return;
    const float inverse = 1 / stats.sum;
    for (int at = threadIdx.x * kVector; at < a.columns; at += blockDim.x * kVector) {
        Vector values = load(a.logits, blockIdx.x, at, a.columns - at);
#pragma unroll
        for (int i = 0; i < kVector; ++i)
            values.at[i] = expf((values.at[i] - stats.largest) * a.scale) * inverse;
        store(a.probabilities, blockIdx.x, at, a.columns - at, values);
    }
}

// A token's probability over that of the likeliest, so from 0 to 1.
struct Weights {
    float largest, scale;

    __device__ __forceinline__ float operator()(float logit) const { return expf((logit - largest) * scale); }
};

constexpr float kMassUnits = 1099511627776.0F;  // 2^40: integers add up the same in any order
constexpr int kRadixBits = 10;
constexpr int kRadixBins = 1 << kRadixBits;

// The least weight among the fewest likeliest tokens that reach `wanted`, in tokens or in units of mass.
// The 30 bits of a weight are in the order of its value, so three histograms find it with no sort. Weights
// under `floor` are known not to count, which spares most of the atomics.
__device__ __forceinline__ float edge_weight(const SampleArguments& a, Weights weights, float floor,
                                             Bits wanted, bool counts_tokens) {
    __shared__ Bits bins[kRadixBins];
    __shared__ Bits missing;
    __shared__ unsigned found;
    unsigned prefix = 0;
    for (int shift = 2 * kRadixBits; shift >= 0; shift -= kRadixBits) {
        for (int bin = threadIdx.x; bin < kRadixBins; bin += blockDim.x) bins[bin] = 0;
        __syncthreads();
        for_logits(a.logits, a.columns, [&](float logit) {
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
            for (; bin > 0 && bins[bin] < wanted; --bin) wanted -= bins[bin];
            found = bin;
            missing = wanted;
        }
        __syncthreads();
        prefix = prefix << kRadixBits | found;
        wanted = missing;
    }
    return fmaxf(floor, __uint_as_float(prefix));
}

// The least weight that top-k and then top-p keep.
__device__ __forceinline__ float least_kept(const SampleArguments& a, Weights weights) {
    float least = 0;
    if (a.top_k > 0 && a.top_k < a.columns) {
        // As many tokens as there are threads reach the least of the threads' own largest.
        const float reached = -reduce_block(-weights(largest_of_thread(a.logits, a.columns)), Largest());
        least =
            edge_weight(a, weights, a.top_k <= static_cast<int>(blockDim.x) ? reached : 0.0F, a.top_k, true);
    }
    if (a.top_p >= 1) return least;
    float mass = 0;
    for_logits(a.logits, a.columns, [&](float logit) {
        const float weight = weights(logit);
        mass += weight >= least ? weight : 0.0F;
    });
    mass = reduce_block(mass, Sum());
    // All tokens under this floor together hold less than half of what top-p leaves out.
    const float floor = fmaxf(least, 0.5F * (1 - a.top_p) * mass / a.columns);
    return edge_weight(a, weights, floor, static_cast<Bits>(a.top_p * mass * kMassUnits) + 1, false);
}

// -log(uniform()) for the index-th number of the Random (base/random.h) that has this state.
__device__ __forceinline__ float exponential_noise(Bits state, int index) {
    Bits z = state + (index + 1) * 0x9E3779B97F4A7C15ULL;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    z ^= z >> 31;
    return static_cast<float>(-log((static_cast<double>(z >> 12) + 0.5) / 4503599627370496.0));
}

// The largest entry has the best score, and among equals the lowest index.
__device__ __forceinline__ Bits race_entry(float score, int index) {
    return static_cast<Bits>(__float_as_uint(score)) << 32 | (0x7FFFFFFFU - index);
}

__device__ __forceinline__ int race_winner(Bits best) {
    return 0x7FFFFFFF - static_cast<int>(reduce_block(best, Largest()) & 0x7FFFFFFFU);
}

// The two exponential races of LibTorchBackend::sample(): among runs of `side` tokens, then within one.
extern "C" __global__ void __launch_bounds__(kMaxThreads) sample(const SampleArguments a) {
    const int row = blockIdx.x;
    float* logits = static_cast<float*>(a.logits.data) + row * a.logits.stride;
    const RowStats whole = row_stats(a.logits, a.columns, a.scale);
    Weights weights{whole.largest, a.scale};
    if (a.below_min_tokens && a.below_min_tokens[row]) {
        for (int i = threadIdx.x; i < a.stop_count; i += blockDim.x)
            logits[a.stop_ids[i]] = negative_infinity();
        __syncthreads();
        weights.largest = reduce_block(largest_of_thread(a.logits, a.columns), Largest());
    }
    const float least = least_kept(a, weights);
    const auto kept_weight = [&](int token) {
        const float weight = weights(logits[token]);
        return weight >= least ? weight : 0.0F;
    };

    const Bits seed = a.seeds[row];
    Bits best = 0;
    for (int run = threadIdx.x / kWarp; run * a.side < a.columns; run += blockDim.x / kWarp) {
        const int end = smaller(a.columns, (run + 1) * a.side);
        float sum = 0;
#pragma unroll 4
        for (int token = run * a.side + threadIdx.x % kWarp; token < end; token += kWarp)
            sum += kept_weight(token);
        sum = reduce_lanes(sum, kWarp, Sum());
        if (threadIdx.x % kWarp == 0)
            best = Largest()(best, race_entry(sum / exponential_noise(seed, run), run));
    }
    const int first = race_winner(best) * a.side;
    best = 0;
    for (int i = threadIdx.x; i < a.side && first + i < a.columns; i += blockDim.x)
        best = Largest()(best, race_entry(kept_weight(first + i) / exponential_noise(seed, a.side + i), i));
    const int token = first + race_winner(best);
    if (threadIdx.x != 0) return;
    a.tokens[row] = token;
    a.stats[row] = (logits[token] - whole.largest) * a.scale - logf(whole.sum);
    a.stats[gridDim.x + row] = whole.entropy;
}

}  // namespace reins::gpu
