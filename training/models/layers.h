// The layers that all families share. Matrix products run in the matrix type; the residual stream and the
// norms stay in float32.
#pragma once

#include "models/weights.h"

namespace reins {

class Linear {
public:
    enum class Layout { OutIn, InOut };  // GPT-2 stores its matrices as [in, out]

    Linear(WeightLoader& weights, const std::string& name, int64_t in, int64_t out,
           Layout layout = Layout::OutIn);
    // [tokens, in] to [tokens, out]
    at::Tensor operator()(const at::Tensor& input) const;

private:
    Layout layout_;
    std::shared_ptr<Parameter> weight_;
    std::shared_ptr<Parameter> bias_;
};

class LayerNorm {
public:
    LayerNorm(WeightLoader& weights, const std::string& name, int64_t width, double epsilon);
    at::Tensor operator()(const at::Tensor& input) const;

private:
    std::shared_ptr<Parameter> weight_;
    std::shared_ptr<Parameter> bias_;
    double epsilon_;
};

// By the name that config.json gives it.
using Activation = at::Tensor (*)(const at::Tensor&);
Activation activation_named(const std::string& name);

}  // namespace reins
