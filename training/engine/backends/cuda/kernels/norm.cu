// RMS norm, optionally fused with the residual addition. Each block normalizes one group of columns.
#include "device.cuh"

namespace reins::gpu {

__device__ __forceinline__ Vector norm_input(const NormArguments& a, Index token, int column, int count) {
    Vector values = load(a.input, token, column, count);
    if (!a.branch.data) return values;
    const Vector branch = load(a.branch, token, column, count);
#pragma unroll
    for (int i = 0; i < kVector; ++i) values.at[i] += branch.at[i];
    return values;
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) rms_norm(const NormArguments a) {
    const Index token = blockIdx.x / a.num_heads;
    const int first = blockIdx.x % a.num_heads * a.size;
    float squares = 0;
    for (int offset = threadIdx.x * kVector; offset < a.size; offset += blockDim.x * kVector) {
        const Vector values = norm_input(a, token, first + offset, a.size - offset);
#pragma unroll
        for (int i = 0; i < kVector; ++i) squares += values.at[i] * values.at[i];
    }
    const float inverse = 1 / sqrtf(reduce_block(squares, Sum()) / a.size + a.epsilon);
    for (int offset = threadIdx.x * kVector; offset < a.size; offset += blockDim.x * kVector) {
        Vector values = norm_input(a, token, first + offset, a.size - offset);
        const Vector weight = load(a.weight, 0, offset, a.size - offset);
        if (a.sum.data) store(a.sum, token, first + offset, a.size - offset, values);
#pragma unroll
        for (int i = 0; i < kVector; ++i) values.at[i] *= inverse * weight.at[i];
        store(a.out, token, first + offset, a.size - offset, values);
    }
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) rms_norm_backward(const NormBackwardArguments a) {
    const Index token = blockIdx.x / a.num_heads;
    const int first = blockIdx.x % a.num_heads * a.size;
    float squares = 0;
    float dot = 0;  // the dot product of the input and the normalized values' gradient
    for (int offset = threadIdx.x * kVector; offset < a.size; offset += blockDim.x * kVector) {
        const Vector input = load(a.input, token, first + offset, a.size - offset);
        const Vector grad_output = load(a.grad_output, token, first + offset, a.size - offset);
        const Vector weight = load(a.weight, 0, offset, a.size - offset);
#pragma unroll
        for (int i = 0; i < kVector; ++i) {
            squares += input.at[i] * input.at[i];
            dot += input.at[i] * grad_output.at[i] * weight.at[i];
        }
    }
    const float inverse = 1 / sqrtf(reduce_block(squares, Sum()) / a.size + a.epsilon);
    const float correction = reduce_block(dot, Sum()) / a.size * inverse * inverse;
    if (threadIdx.x == 0) a.inverse_rms[blockIdx.x] = inverse;
    for (int offset = threadIdx.x * kVector; offset < a.size; offset += blockDim.x * kVector) {
        const int count = a.size - offset;
        const Vector input = load(a.input, token, first + offset, count);
        const Vector grad_output = load(a.grad_output, token, first + offset, count);
        const Vector weight = load(a.weight, 0, offset, count);
        Vector grad_input = a.grad_sum.data ? load(a.grad_sum, token, first + offset, count) : Vector{};
#pragma unroll
        for (int i = 0; i < kVector; ++i)
            grad_input.at[i] += inverse * (grad_output.at[i] * weight.at[i] - input.at[i] * correction);
        store(a.grad_input, token, first + offset, count, grad_input);
        if (a.grad_branch.data) store(a.grad_branch, token, first + offset, count, grad_input);
    }
}

// Writes partial sums instead of using atomics, so that the gradient is deterministic.
extern "C" __global__ void __launch_bounds__(kMaxThreads)
    rms_norm_weight_gradient(const NormWeightArguments a) {
    const int offset = tiled_column();
    const int count = a.size - offset;
    if (count <= 0) return;
    const int head = blockIdx.z;
    const Index first = static_cast<Index>(blockIdx.x) * kNormChunk;
    Vector sum = {};
    for (Index token = first; token < min_of<Index>(first + kNormChunk, a.tokens); ++token) {
        const Vector input = load(a.input, token, head * a.size + offset, count);
        const Vector grad_output = load(a.grad_output, token, head * a.size + offset, count);
        const float inverse = a.inverse_rms[token * a.num_heads + head];
#pragma unroll
        for (int i = 0; i < kVector; ++i) sum.at[i] += input.at[i] * inverse * grad_output.at[i];
    }
    store(a.partial_grads, static_cast<Index>(blockIdx.x) * a.num_heads + head, offset, count, sum);
}

}  // namespace reins::gpu
