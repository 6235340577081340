// Non-tensor state that an autograd function saves for its backward pass.
#pragma once

#include <torch/csrc/autograd/custom_function.h>

namespace reins {

template <typename State>
class SavedState : public torch::CustomClassHolder {
public:
    explicit SavedState(State state) : state_(std::move(state)) {}

    static void put(torch::autograd::AutogradContext* context, State state) {
        context->saved_data["state"] =
            c10::IValue::make_capsule(c10::make_intrusive<SavedState>(std::move(state)));
    }

    // A context holds one state, which put() must have stored with this same type. It lives as long as
    // `context`.
    static const State& get(torch::autograd::AutogradContext* context) {
        return static_cast<const SavedState&>(*context->saved_data["state"].toCapsule()).state_;
    }

private:
    State state_;
};

}  // namespace reins
