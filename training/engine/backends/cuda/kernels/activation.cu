// The activation function, optionally gated, and its backward pass.
#include "device.cuh"

namespace reins::gpu {

struct ActivationPoint {
    float value, derivative;
};

__device__ __forceinline__ ActivationPoint activation_at(ActivationFn activation_fn, float x) {
    if (activation_fn == ActivationFn::Relu) return {x < 0 ? 0.0F : x, x > 0 ? 1.0F : 0.0F};
    if (activation_fn == ActivationFn::Gelu) {
        const float cdf = 0.5F * (1 + erff(0.70710678F * x));
        return {x * cdf, cdf + 0.39894228F * x * expf(-0.5F * x * x)};
    }
    // Both are x * sigmoid(z), since (1 + tanh(u)) / 2 is sigmoid(2u).
    const bool is_silu = activation_fn == ActivationFn::Silu;
    const float z = is_silu ? x : 1.59576912F * (x + 0.044715F * x * x * x);
    const float z_derivative = is_silu ? 1.0F : 1.59576912F * (1 + 0.134145F * x * x);
    const float sigmoid = 1 / (1 + expf(-z));
    return {x * sigmoid, sigmoid + x * sigmoid * (1 - sigmoid) * z_derivative};
}

extern "C" __global__ void __launch_bounds__(kMaxThreads) activate(const ActivateArguments a) {
    const int column = tiled_column();
    const int count = a.columns - column;
    if (count <= 0) return;
    Vector values = load(a.input, blockIdx.x, column, count);
    const Vector factor = a.factor.data ? load(a.factor, blockIdx.x, column, count) : values;
#pragma unroll
    for (int i = 0; i < kVector; ++i)
        values.at[i] =
            activation_at(a.activation_fn, values.at[i]).value * (a.factor.data ? factor.at[i] : 1.0F);
    store(a.out, blockIdx.x, column, count, values);
}

extern "C" __global__ void __launch_bounds__(kMaxThreads)
    activate_backward(const ActivateBackwardArguments a) {
    const int column = tiled_column();
    const int count = a.columns - column;
    if (count <= 0) return;
    const Vector input = load(a.input, blockIdx.x, column, count);
    const Vector factor = a.factor.data ? load(a.factor, blockIdx.x, column, count) : input;
    const Vector grad_output = load(a.grad_output, blockIdx.x, column, count);
    Vector grad_input;
    Vector grad_factor;
#pragma unroll
    for (int i = 0; i < kVector; ++i) {
        const ActivationPoint point = activation_at(a.activation_fn, input.at[i]);
        grad_input.at[i] = grad_output.at[i] * point.derivative * (a.factor.data ? factor.at[i] : 1.0F);
        grad_factor.at[i] = grad_output.at[i] * point.value;
    }
    store(a.grad_input, blockIdx.x, column, count, grad_input);
    if (a.factor.data) store(a.grad_factor, blockIdx.x, column, count, grad_factor);
}

}  // namespace reins::gpu
