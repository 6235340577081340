#include "models/layers.h"

#include <ATen/ATen.h>

namespace reins {

Linear::Linear(WeightLoader& weights, const std::string& name, int64_t in, int64_t out, Layout layout)
    : layout_(layout),
      weight_(layout == Layout::OutIn ? weights.matrix(name + ".weight", {out, in})
                                      : weights.matrix(name + ".weight", {in, out})),
      bias_(weights.matrix(name + ".bias", {out})) {}

at::Tensor Linear::operator()(const at::Tensor& input) const {
    const at::Tensor& weight = weight_->value;
    return at::addmm(bias_->value, input.to(weight.scalar_type()),
                     layout_ == Layout::OutIn ? weight.t() : weight);
}

LayerNorm::LayerNorm(WeightLoader& weights, const std::string& name, int64_t width, double epsilon)
    : weight_(weights.float32(name + ".weight", {width})),
      bias_(weights.float32(name + ".bias", {width})),
      epsilon_(epsilon) {}

at::Tensor LayerNorm::operator()(const at::Tensor& input) const {
    return at::layer_norm(input, {input.size(-1)}, weight_->value, bias_->value, epsilon_);
}

Activation activation_named(const std::string& name) {
    if (name == "relu") return [](const at::Tensor& x) { return at::relu(x); };
    if (name == "gelu") return [](const at::Tensor& x) { return at::gelu(x); };
    TORCH_CHECK(name == "gelu_new" || name == "gelu_pytorch_tanh", "No activation is named ", name);
    return [](const at::Tensor& x) { return at::gelu(x, "tanh"); };
}

}  // namespace reins
