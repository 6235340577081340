// What a linear layer needs besides cuBLAS: the LoRA term for few rows, and NF4 dequantization.
#include "tensor_cores.cuh"

namespace reins::gpu {

// Eight values from `column` on. The tile's rows and columns beyond the matrix are zero.
__device__ __forceinline__ EightBfloats load_operand(const Matrix& matrix, int row, int rows, int column,
                                                     int columns) {
    if (row >= rows || column >= columns) return {};
    const unsigned short* from =
        static_cast<const unsigned short*>(matrix.data) + row * matrix.stride + column;
    if (can_vectorize(from, columns - column)) return *reinterpret_cast<const EightBfloats*>(from);
    return downcast(load(matrix, row, column, columns - column));
}

// In bfloat16. A warp updates kLoraRows rows of kLoraColumns columns. The rows of `up` are dealt to the quads
// so that each thread's sums are 8 adjacent columns.
extern "C" __global__ void __launch_bounds__(kLoraThreads) add_lora(const LoraArguments a) {
    constexpr int kTiles = kLoraRows / kQuads;
    const LoraTerm term = blockIdx.z == 0 ? a.terms[0] : blockIdx.z == 1 ? a.terms[1] : a.terms[2];
    const int first_column = (blockIdx.x * kLoraThreads + threadIdx.x) / kWarp * kLoraColumns;
    if (first_column >= term.columns) return;
    const int quad = threadIdx.x % kWarp / kQuadLanes;
    const int lane = threadIdx.x % kQuadLanes;
    const int first_row = blockIdx.y * kLoraRows + quad;
    const int column = first_column + lane * kVector;

    EightBfloats base[kTiles];
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile)
        base[tile] = load_operand(term.out, first_row + tile * kQuads, a.rows, column, term.columns);
    float sums[kTiles][kVector / 2][2] = {};
    for (int k = lane * kVector; k - lane * kVector < term.rank; k += kQuadLanes * kVector) {
        EightBfloats up[kVector / 2];
        EightBfloats projected[kTiles];
#pragma unroll
        for (int pair = 0; pair < kVector / 2; ++pair) {
            up[pair] = load_operand(term.up, first_column + quad / 2 * kVector + 2 * pair + quad % 2,
                                    term.columns, k, term.rank);
        }
#pragma unroll
        for (int tile = 0; tile < kTiles; ++tile)
            projected[tile] = load_operand(term.projected, first_row + tile * kQuads, a.rows, k, term.rank);
#pragma unroll
        for (int i = 0; i < kTiles * kVector; ++i) {
            const int tile = i / kVector;
            const int pair = i % kVector / 2;
            warp_matmul(sums[tile][pair], half_of(projected[tile], i % 2), half_of(up[pair], i % 2));
        }
    }
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
        const int row = first_row + tile * kQuads;
        if (row >= a.rows || column >= term.columns) continue;
        Vector values = upcast(base[tile]);
#pragma unroll
        for (int i = 0; i < kVector; ++i) values.at[i] += term.scale * sums[tile][i / 2][i % 2];
        store(term.out, row, column, term.columns - column, values);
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
