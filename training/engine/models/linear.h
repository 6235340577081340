// One or more linear layers on the same input, fused into one matmul. Weights are dense or NF4, with optional
// LoRA.
#pragma once

#include "engine/models/weights.h"

namespace reins {

class Linear {
public:
    // Each of the modules, such as query, key and value, keeps its own parameters. All or none have a bias.
    Linear(WeightLoader& weights, const LinearGroup& modules);

    // [tokens, in] to [tokens, out], in the compute dtype.
    at::Tensor operator()(const at::Tensor& input) const;

private:
    struct Fused;
    struct Autograd;

    std::shared_ptr<const Fused> fused_;
};

}  // namespace reins
