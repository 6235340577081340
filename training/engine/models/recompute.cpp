#include "engine/models/recompute.h"

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/models/saved_state.h"

namespace reins {
namespace {

struct UnitCall {
    const Unit& unit;
    ForwardBatch batch;
    Gatherer* gatherer;
};

std::vector<at::Tensor> trained_values(const Unit& unit) {
    std::vector<at::Tensor> values;
    for (const auto& parameter : filter_trained(unit.parameters)) values.push_back(parameter->value);
    return values;
}

// The trained tensors are inputs too; otherwise a unit above frozen units would not be in the autograd graph.
// Sharded tensors are not gathered yet, so an empty placeholder is passed instead.
struct Recompute : torch::autograd::Function<Recompute> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const UnitCall& call,
                              const at::Tensor& hidden, at::TensorList trained) {
        context->save_for_backward({hidden});
        SavedState<UnitCall>::put(context, call);
        context->saved_data["trained"] = std::ssize(trained);
        if (call.gatherer != nullptr) call.gatherer->gather(call.unit.parameters);
        at::Tensor output = call.unit.forward(hidden, call.batch);
        if (call.gatherer != nullptr) call.gatherer->release(call.unit.parameters);
        return output;
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad_outputs) {
        const UnitCall& call = SavedState<UnitCall>::get(context);
        const Parameters& parameters = call.unit.parameters;
        if (call.gatherer != nullptr) call.gatherer->gather(parameters);
        std::vector<at::Tensor> gradients;
        {
            const c10::AutoGradMode enable_grad(true);
            std::vector<at::Tensor> inputs = trained_values(call.unit);
            inputs.insert(inputs.begin(), context->get_saved_variables()[0].detach().requires_grad_());
            gradients = torch::autograd::grad({call.unit.forward(inputs.front(), call.batch)}, inputs,
                                              grad_outputs, std::nullopt,
                                              /*create_graph=*/false, /*allow_unused=*/true);
        }
        if (call.gatherer != nullptr) {
            call.gatherer->release(parameters);
            call.gatherer->reduce(filter_trained(parameters), {gradients.begin() + 1, gradients.end()});
            gradients.resize(1);
            gradients.resize(1 + context->saved_data["trained"].toInt());
        }
        gradients.insert(gradients.begin(), at::Tensor());
        return gradients;
    }
};

}  // namespace

at::Tensor forward_for_recompute(const Unit& unit, const at::Tensor& hidden, const ForwardBatch& batch,
                                 Gatherer* gatherer) {
    std::vector<at::Tensor> trained = trained_values(unit);
    if (gatherer != nullptr && !trained.empty()) trained = {hidden.new_empty({0}).requires_grad_()};
    return Recompute::apply(UnitCall{unit, batch, gatherer}, hidden, at::TensorList(trained));
}

}  // namespace reins
