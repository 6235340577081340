#include "models/layers.h"

#include <ATen/ATen.h>

#include "models/quantized.h"

namespace reins {

Linear::Linear(WeightLoader& weights, const std::string& name, int64_t in, int64_t out, bool has_bias,
               MatrixLayout layout)
    : type_(weights.placement().matrix_type),
      layout_(layout),
      out_(out),
      weight_(weights.linear(name + ".weight", in, out, layout)),
      bias_(has_bias ? weights.matrix(name + ".bias", {out}) : nullptr),
      low_rank_(weights.low_rank(name, in, out)) {}

at::Tensor Linear::base_product(const at::Tensor& input) const {
    if (weight_->nf4_scales.defined()) {
        const at::Tensor product = nf4_product(input, {weight_->value, weight_->nf4_scales}, out_);
        return bias_ ? product + bias_->value.to(type_) : product;
    }
    const at::Tensor stored = weight_->value.to(type_);
    const at::Tensor weight = layout_ == MatrixLayout::OutIn ? stored.t() : stored;
    return bias_ ? at::addmm(bias_->value.to(type_), input, weight) : at::mm(input, weight);
}

at::Tensor Linear::operator()(const at::Tensor& input) const {
    const at::Tensor narrowed = input.to(type_);
    at::Tensor output = base_product(narrowed);
    if (!low_rank_) return output;
    return at::addmm(output, at::mm(narrowed, low_rank_->down->value.t()), low_rank_->up->value.t(), 1,
                     low_rank_->scale);
}

Embedding::Embedding(WeightLoader& weights, const std::string& name, int64_t rows, int64_t width)
    : weight_(weights.table(name + ".weight", {rows, width})) {}

at::Tensor Embedding::operator()(const at::Tensor& indices) const {
    return at::embedding(weight_->value, indices).to(at::kFloat);
}

LayerNorm::LayerNorm(WeightLoader& weights, const std::string& name, int64_t width, double epsilon)
    : weight_(weights.float32(name + ".weight", {width})),
      bias_(weights.float32(name + ".bias", {width})),
      epsilon_(epsilon) {}

at::Tensor LayerNorm::operator()(const at::Tensor& input) const {
    return at::layer_norm(input, {input.size(-1)}, weight_->value, bias_->value, epsilon_);
}

RmsNorm::RmsNorm(WeightLoader& weights, const std::string& name, int64_t width, double epsilon)
    : weight_(weights.float32(name + ".weight", {width})), epsilon_(epsilon) {}

at::Tensor RmsNorm::operator()(const at::Tensor& input) const {
    return at::rms_norm(input.to(at::kFloat), {input.size(-1)}, weight_->value, epsilon_);
}

Activation activation_named(const std::string& name) {
    if (name == "silu") return [](const at::Tensor& x) { return at::silu(x); };
    if (name == "relu") return [](const at::Tensor& x) { return at::relu(x); };
    if (name == "gelu") return [](const at::Tensor& x) { return at::gelu(x); };
    TORCH_CHECK(name == "gelu_new" || name == "gelu_pytorch_tanh", "No activation is named ", name);
    return [](const at::Tensor& x) { return at::gelu(x, "tanh"); };
}

}  // namespace reins
