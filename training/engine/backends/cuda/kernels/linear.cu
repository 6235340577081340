// What a linear layer needs besides cuBLAS: the LoRA term for few rows, and NF4 dequantization.
#include "device.cuh"

namespace reins::gpu {

// A thread computes one column for kLoraRows rows, so it loads that column's row of `up` only once.
extern "C" __global__ void __launch_bounds__(kMaxThreads) add_lora(const LoraArguments a) {
    const LoraTerm term = blockIdx.z == 0 ? a.terms[0] : blockIdx.z == 1 ? a.terms[1] : a.terms[2];
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= term.columns) return;
    const int first = blockIdx.y * kLoraRows;
    float sums[kLoraRows] = {};
    for (int k = 0; k < term.rank; k += kVector) {
        const Vector up = load(term.up, column, k, term.rank - k);
#pragma unroll
        for (int r = 0; r < kLoraRows; ++r) {
            const Vector projected = load(term.projected, min_of(first + r, a.rows - 1), k, term.rank - k);
#pragma unroll
            for (int i = 0; i < kVector; ++i) sums[r] += up.at[i] * projected.at[i];
        }
    }
#pragma unroll
    for (int r = 0; r < kLoraRows; ++r)
        sums[r] = load(term.out, min_of(first + r, a.rows - 1), column, 1).at[0] + term.scale * sums[r];
#pragma unroll
    for (int r = 0; r < kLoraRows; ++r) {
        if (first + r < a.rows) store_one(term.out, first + r, column, sums[r]);
    }
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) dequantize(const Nf4Arguments a) {
    __shared__ float levels[16];
    if (threadIdx.x == 0) {
#pragma unroll
        for (int i = 0; i < 16; ++i) levels[i] = a.levels[i];
    }
    __syncthreads();
    const Index first = (static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x) * kVector;
    if (first >= a.count) return;
    const int count = static_cast<int>(min_of<Index>(kVector, a.count - first));
    const float scale = a.scales[first / kNf4BlockValues];
    Vector values;
#pragma unroll
    for (int i = 0; i < kVector; i += 2) {
        const unsigned pair = i < count ? a.codes[(first + i) / 2] : 0;
        values.at[i] = levels[pair >> 4] * scale;
        values.at[i + 1] = levels[pair & 15] * scale;
    }
    store(a.out, 0, first, count, values);
}

}  // namespace reins::gpu
