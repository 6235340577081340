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

Embedding::Embedding(WeightLoader& weights, const ModuleShape& module)
    : backend_(&weights.placement().backend()),
      weight_(weights.embedding_table(module.name + ".weight", module.weight_shape())) {}

at::Tensor Embedding::operator()(const at::Tensor& indices) const {
    if (weight_->gradient.defined())
        return EmbeddingLookup::apply(weight_->value, indices, *weight_, *backend_);
    return at::embedding(weight_->value, indices).to(at::kFloat);
}

Norm::Norm(WeightLoader& weights, const ModuleShape& module, double epsilon)
    : backend_(&weights.placement().backend()),
      is_rms_(module.kind == ModuleShape::Kind::RmsNorm),
      weight_(weights.float32(module.name + ".weight", {module.out})),
      bias_(is_rms_ ? nullptr : weights.float32(module.name + ".bias", {module.out})),
      epsilon_(epsilon) {}

at::Tensor Norm::operator()(const at::Tensor& input, at::ScalarType dtype) const {
    if (is_rms_) return backend_->rms_norm(input, weight_->value, epsilon_, dtype);
    return at::layer_norm(input, {input.size(-1)}, weight_->value, bias_->value, epsilon_);
}

NormedSum Norm::of_sum(const at::Tensor& residual, const at::Tensor& branch, at::ScalarType dtype) const {
    if (is_rms_) return backend_->add_rms_norm(residual, branch, weight_->value, epsilon_, dtype);
    const at::Tensor sum = residual + branch;
    return {sum, (*this)(sum)};
}

std::optional<Norm> load_optional_norm(WeightLoader& weights, const std::optional<ModuleShape>& module,
                                       double epsilon) {
    if (!module) return std::nullopt;
    return Norm(weights, *module, epsilon);
}

}  // namespace reins
