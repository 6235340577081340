// One or more linear layers on the same input, fused into one matmul. Weights are dense or NF4, with optional
// LoRA.
#pragma once

#include "engine/models/weights.h"

namespace reins {

class Linear {
public:
    Linear(WeightLoader& weights, const std::string& name, int64_t in, int64_t out, bool has_bias = true,
           MatrixLayout layout = MatrixLayout::OutIn);
    // Fuses several layers, such as query, key and value. Each keeps its own parameters, and their outputs
    // are concatenated.
    Linear(WeightLoader& weights, const std::vector<LinearShape>& modules, bool has_bias,
           MatrixLayout layout = MatrixLayout::OutIn);

    // [tokens, in] to [tokens, out], in the compute dtype.
    at::Tensor operator()(const at::Tensor& input) const;

private:
    struct Fused;
    struct Autograd;

    std::shared_ptr<const Fused> fused_;
};

}  // namespace reins
