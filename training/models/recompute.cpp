#include "models/recompute.h"

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

namespace reins {
namespace {

struct UnitCall : torch::CustomClassHolder {
    UnitCall(const Unit& called, Pass its_pass) : unit(called), pass(std::move(its_pass)) {}

    const Unit& unit;
    Pass pass;
};

std::vector<at::Tensor> trained_values(const Unit& unit) {
    std::vector<at::Tensor> values;
    for (const auto& parameter : unit.parameters) {
        if (parameter->trained()) values.push_back(parameter->value);
    }
    return values;
}

// The trained tensors are inputs too, or a unit above frozen ones would not be part of the graph.
struct Recompute : torch::autograd::Function<Recompute> {
    static at::Tensor forward(torch::autograd::AutogradContext* context,
                              const c10::intrusive_ptr<UnitCall>& call, const at::Tensor& hidden,
                              at::TensorList /*trained*/) {
        context->save_for_backward({hidden});
        context->saved_data["call"] = c10::IValue::make_capsule(call);
        return call->unit.forward(hidden, call->pass);
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& incoming) {
        const auto call =
            c10::static_intrusive_pointer_cast<UnitCall>(context->saved_data["call"].toCapsule());
        const c10::AutoGradMode with_gradient(true);
        std::vector<at::Tensor> inputs = trained_values(call->unit);
        inputs.insert(inputs.begin(), context->get_saved_variables()[0].detach().requires_grad_());
        auto gradients =
            torch::autograd::grad({call->unit.forward(inputs.front(), call->pass)}, inputs, incoming);
        gradients.insert(gradients.begin(), at::Tensor());
        return gradients;
    }
};

}  // namespace

at::Tensor forward_for_recompute(const Unit& unit, const at::Tensor& hidden, const Pass& pass) {
    const std::vector<at::Tensor> trained = trained_values(unit);
    return Recompute::apply(c10::make_intrusive<UnitCall>(unit, pass), hidden, at::TensorList(trained));
}

}  // namespace reins
