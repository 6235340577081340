// Fused AdamW for all tensors in one launch: clips the gradient, updates, casts to bfloat16, and zeroes the
// gradient.
#include "device.cuh"

namespace reins::gpu {

extern "C" __global__ void __launch_bounds__(kMaxThreads) adamw(const AdamArguments a) {
    int low = 0;
    for (int high = a.count; high - low > 1;) {
        const int middle = (low + high) / 2;
        (a.tensors[middle].first_chunk <= blockIdx.x ? low : high) = middle;
    }
    const AdamTensor tensor = a.tensors[low];
    const Matrix weights{tensor.weight, 0, 0};
    const Matrix gradients{tensor.gradient, 0, 0};
    const Matrix first_moments{tensor.first_moment, 0, 0};
    const Matrix second_moments{tensor.second_moment, 0, 0};
    const float decay_factor = tensor.decays ? a.decay_factor : 1.0F;
    const Index begin = (blockIdx.x - tensor.first_chunk) * kAdamChunk;
    const Index end = min_of(tensor.size, begin + kAdamChunk);
    for (Index offset = begin + threadIdx.x * kVector; offset < end; offset += blockDim.x * kVector) {
        const int count = static_cast<int>(end - offset);
        const Vector gradient = load(gradients, 0, offset, count);
        Vector weight = load(weights, 0, offset, count);
        Vector first = load(first_moments, 0, offset, count);
        Vector second = load(second_moments, 0, offset, count);
#pragma unroll
        for (int i = 0; i < kVector; ++i) {
            const float scaled = gradient.at[i] * a.gradient_scale;
            first.at[i] += a.one_minus_beta1 * (scaled - first.at[i]);
            second.at[i] += a.one_minus_beta2 * (scaled * scaled - second.at[i]);
            weight.at[i] =
                decay_factor * weight.at[i] -
                a.step_size * first.at[i] / (sqrtf(second.at[i]) * a.rsqrt_bias_correction2 + a.epsilon);
        }
        store(weights, 0, offset, count, weight);
        store(first_moments, 0, offset, count, first);
        store(second_moments, 0, offset, count, second);
        store(gradients, 0, offset, count, Vector{});
        if (tensor.bf16_weight) store({tensor.bf16_weight, 0, 1}, 0, offset, count, weight);
    }
}

}  // namespace reins::gpu
