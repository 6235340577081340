#include "engine/models/linear.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/models/saved_state.h"

namespace reins {

struct Linear::Fused {
    struct LoraModule {
        LoraWeights lora;
        Segment columns;  // of the output
        Segment ranks;    // of the fused down-projection
    };

    const Backend& backend;
    at::ScalarType dtype;
    MatrixLayout layout;
    int64_t in = 0;
    std::vector<Segment> columns;  // of each module
    Parameters weights;
    Parameters biases;  // for all modules or none
    Parameters lora_downs;
    std::vector<LoraModule> lora_modules;

    // [out, in]. An NF4 or low-precision weight is converted for each matmul, in the backward pass too.
    at::Tensor matrix() const {
        const auto is_nf4 = [](const auto& weight) { return weight->nf4_scales.defined(); };
        const auto oriented = [&](const at::Tensor& stored) {
            return layout == MatrixLayout::OutIn ? stored : stored.t();
        };
        if (std::ranges::none_of(weights, is_nf4)) return oriented(concatenated_values(weights, dtype));
        at::Tensor dense =
            weights.front()->value.new_empty({columns.back().start + columns.back().length, in}, dtype);
        for (size_t i = 0; i < weights.size(); ++i) {
            const at::Tensor rows = dense.narrow(0, columns[i].start, columns[i].length);
            if (is_nf4(weights[i])) {
                backend.dequantize({weights[i]->value, weights[i]->nf4_scales}, rows);
            } else {
                rows.copy_(oriented(weights[i]->value.detach()));
            }
        }
        return dense;
    }

    // [tokens, sum of the LoRA ranks]; undefined without LoRA.
    at::Tensor project_down(const at::Tensor& input) const {
        return lora_downs.empty() ? at::Tensor()
                                  : backend.matmul({{input, concatenated_values(lora_downs, dtype).t()}});
    }

    at::Tensor output(const at::Tensor& input, const at::Tensor& projected) const {
        c10::SmallVector<LoraTerm, 3> terms;
        for (const auto& [lora, out_columns, ranks] : lora_modules)
            terms.push_back({projected.narrow(1, ranks.start, ranks.length), lora.up->value,
                             out_columns.start, lora.scale});
        return backend.linear(input, matrix(),
                              biases.empty() ? at::Tensor() : concatenated_values(biases, dtype), terms);
    }

    // The parameters' tensors, in the order in which backward() returns their gradients.
    std::vector<at::Tensor> values() const {
        std::vector<at::Tensor> all;
        for (const Parameters* group : {&weights, &biases}) {
            for (const auto& parameter : *group) all.push_back(parameter->value);
        }
        for (const LoraModule& entry : lora_modules)
            all.insert(all.end(), {entry.lora.down->value, entry.lora.up->value});
        return all;
    }

    // Undefined if the parameter is frozen, or if the gradient was accumulated directly into
    // `parameter.gradient`.
    at::Tensor weight_gradient(const Parameter& parameter, const MatmulOperands& operands) const {
        if (!parameter.trained()) return {};
        if (!parameter.gradient.defined()) return backend.matmul(operands);
        backend.accumulate_matmul(parameter.gradient, operands);
        return {};
    }
};

// The parameters are passed as inputs only to make them part of the autograd graph.
struct Linear::Autograd : torch::autograd::Function<Autograd> {
    using SavedLayer = SavedState<std::shared_ptr<const Fused>>;

    static at::Tensor forward(torch::autograd::AutogradContext* context,
                              const std::shared_ptr<const Fused>& layer, const at::Tensor& input,
                              at::TensorList /*values*/) {
        const at::Tensor projected = layer->project_down(input);
        const bool keeps_input = !filter_trained(layer->weights).empty() || projected.defined();
        context->save_for_backward({keeps_input ? input : at::Tensor(), projected});
        SavedLayer::put(context, layer);
        return layer->output(input, projected);
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad_outputs) {
        const Fused& layer = *SavedLayer::get(context);
        const auto saved = context->get_saved_variables();
        const at::Tensor& input = saved[0];
        const at::Tensor& projected = saved[1];
        const at::Tensor& grad_output = grad_outputs[0];
        const auto column_slice = [](const at::Tensor& matrix, Segment columns) {
            return matrix.narrow(1, columns.start, columns.length);
        };

        torch::autograd::variable_list gradients(2);
        for (size_t i = 0; i < layer.weights.size(); ++i) {
            const at::Tensor grad_module = column_slice(grad_output, layer.columns[i]);
            gradients.push_back(!layer.weights[i]->trained() ? at::Tensor()
                                : layer.layout == MatrixLayout::OutIn
                                    ? layer.weight_gradient(*layer.weights[i], {grad_module.t(), input})
                                    : layer.weight_gradient(*layer.weights[i], {input.t(), grad_module}));
        }
        for (size_t i = 0; i < layer.biases.size(); ++i)
            gradients.push_back(layer.biases[i]->trained()
                                    ? column_slice(grad_output, layer.columns[i]).sum(0)
                                    : at::Tensor());
        std::vector<at::Tensor> grad_projected;
        for (const auto& [lora, columns, ranks] : layer.lora_modules) {
            const at::Tensor grad_module = column_slice(grad_output, columns);
            grad_projected.push_back(layer.backend.matmul({{grad_module, lora.up->value}}).mul_(lora.scale));
            gradients.push_back(layer.weight_gradient(*lora.down, {grad_projected.back().t(), input}));
            gradients.push_back(layer.weight_gradient(
                *lora.up, {grad_module.t(), column_slice(projected, ranks) * lora.scale}));
        }
        if (context->needs_input_grad(0)) {
            c10::SmallVector<MatmulOperands, 2> terms = {{grad_output, layer.matrix()}};
            if (!grad_projected.empty()) {
                terms.push_back(
                    {grad_projected.size() == 1 ? grad_projected.front() : at::cat(grad_projected, 1),
                     concatenated_values(layer.lora_downs, layer.dtype)});
            }
            gradients[1] = layer.backend.matmul(terms);
        }
        return gradients;
    }
};

// Tensors of one kind are loaded consecutively, so that they also stay adjacent when gathered or offloaded.
Linear::Linear(WeightLoader& weights, const LinearGroup& modules) {
    const MatrixLayout layout = modules.front().layout;
    TORCH_CHECK(modules.size() == 1 || layout == MatrixLayout::OutIn, "Only [out, in] matrices are fused.");
    Fused fused{weights.placement().backend(), weights.placement().compute_dtype, layout, modules.front().in};
    int64_t out = 0;
    for (const ModuleShape& module : modules) {
        fused.columns.push_back({std::exchange(out, out + module.out), module.out});
        fused.weights.push_back(weights.linear(module));
    }
    for (const ModuleShape& module : modules) {
        if (module.has_bias) fused.biases.push_back(weights.matrix(module.name + ".bias", {module.out}));
    }
    int64_t ranks = 0;
    const std::vector<std::optional<LoraWeights>> loras = weights.lora_weights(modules);
    for (size_t i = 0; i < loras.size(); ++i) {
        if (!loras[i]) continue;
        const int64_t rank = fused.lora_downs.emplace_back(loras[i]->down)->shape.front();
        fused.lora_modules.push_back(
            {*loras[i], fused.columns[i], {std::exchange(ranks, ranks + rank), rank}});
    }
    for (const Parameters* group : {&fused.weights, &fused.biases, &fused.lora_downs})
        weights.fuse_storage(*group);
    fused_ = std::make_shared<const Fused>(std::move(fused));
}

at::Tensor Linear::operator()(const at::Tensor& input) const {
    const at::Tensor cast_input = input.to(fused_->dtype);
    if (!c10::GradMode::is_enabled()) return fused_->output(cast_input, fused_->project_down(cast_input));
    const std::vector<at::Tensor> values = fused_->values();
    return Autograd::apply(fused_, cast_input, at::TensorList(values));
}

}  // namespace reins
