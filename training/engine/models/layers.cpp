#include "engine/models/layers.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/models/saved_state.h"

namespace reins {
namespace {

// Accumulates gradients only into the rows that were read. Autograd would allocate a gradient the size of the
// table.
struct EmbeddingLookup : torch::autograd::Function<EmbeddingLookup> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& table,
                              const at::Tensor& indices, const Parameter& parameter, const Backend& backend) {
        context->save_for_backward({indices});
        context->saved_data["sum"] = parameter.gradient;
        SavedState<const Backend*>::put(context, &backend);
        return at::embedding(table, indices);
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad_outputs) {
        SavedState<const Backend*>::get(context)->accumulate_rows(
            context->saved_data["sum"].toTensor(), context->get_saved_variables()[0], grad_outputs[0]);
        return torch::autograd::variable_list(4);
    }
};

}  // namespace

Embedding::Embedding(WeightLoader& weights, const std::string& name, int64_t num_embeddings,
                     int64_t hidden_size)
    : backend_(&weights.placement().backend()),
      weight_(weights.embedding_table(name + ".weight", {num_embeddings, hidden_size})) {}

at::Tensor Embedding::operator()(const at::Tensor& indices) const {
    if (weight_->gradient.defined())
        return EmbeddingLookup::apply(weight_->value, indices, *weight_, *backend_);
    return at::embedding(weight_->value, indices).to(at::kFloat);
}

Qkv split_heads(const at::Tensor& projection, int64_t num_heads, int64_t num_kv_heads) {
    const std::vector<at::Tensor> parts = projection.unflatten(1, {num_heads + 2 * num_kv_heads, -1})
                                              .split_with_sizes({num_heads, num_kv_heads, num_kv_heads}, 1);
    return {parts[0], parts[1], parts[2]};
}

LayerNorm::LayerNorm(WeightLoader& weights, const std::string& name, int64_t hidden_size, double epsilon)
    : weight_(weights.float32(name + ".weight", {hidden_size})),
      bias_(weights.float32(name + ".bias", {hidden_size})),
      epsilon_(epsilon) {}

at::Tensor LayerNorm::operator()(const at::Tensor& input) const {
    return at::layer_norm(input, {input.size(-1)}, weight_->value, bias_->value, epsilon_);
}

RmsNorm::RmsNorm(WeightLoader& weights, const std::string& name, int64_t hidden_size, double epsilon)
    : backend_(&weights.placement().backend()),
      weight_(weights.float32(name + ".weight", {hidden_size})),
      epsilon_(epsilon) {}

at::Tensor RmsNorm::operator()(const at::Tensor& input, at::ScalarType dtype) const {
    return backend_->rms_norm(input, weight_->value, epsilon_, dtype);
}

NormedSum RmsNorm::of_sum(const at::Tensor& residual, const at::Tensor& branch, at::ScalarType dtype) const {
    return backend_->add_rms_norm(residual, branch, weight_->value, epsilon_, dtype);
}

}  // namespace reins
