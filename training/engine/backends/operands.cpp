#include "engine/backends/operands.h"

#include <ATen/TensorOperators.h>

#include <cmath>

namespace reins {

Activation parse_activation(const std::string& name) {
    if (name == "silu") return Activation::Silu;
    if (name == "relu") return Activation::Relu;
    if (name == "gelu") return Activation::Gelu;
    TORCH_CHECK(name == "gelu_new" || name == "gelu_pytorch_tanh", "No activation is named ", name);
    return Activation::GeluTanh;
}

at::Tensor SoftmaxStats::logprobs_of(const at::Tensor& logits) const {
    return (logits - max_logit) / temperature - log_sum;
}

kernels::AdamStep AdamUpdate::coefficients() const {
    const auto to_float = [](double value) { return static_cast<float>(value); };
    const auto correction = [&](double beta) { return 1 / (1 - std::pow(beta, step)); };
    return {.gradient_scale = to_float(gradient_scale),
            .one_minus_beta1 = to_float(1 - beta1),
            .one_minus_beta2 = to_float(1 - beta2),
            .epsilon = to_float(epsilon),
            .decay_factor = to_float(1 - lr * weight_decay),
            .step_size = to_float(lr * correction(beta1)),
            .rsqrt_bias_correction2 = to_float(std::sqrt(correction(beta2)))};
}

}  // namespace reins
