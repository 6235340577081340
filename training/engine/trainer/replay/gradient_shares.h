// Measures what each sample and each loss term contributed to an update's gradient, and what a step changed.
//
// A part of the loss with the gradient p has the share <p, g> / |g|^2 of the whole gradient g. <p, g> is the
// part's derivative along g, and the loss depends on the weights only through the model's outputs. So one
// central difference of the outputs along g gives every share, without a backward pass for each sample.
#pragma once

#include "engine/trainer/replay/float32_policy.h"
#include "engine/trainer/replay/loss_terms.h"

namespace reins {

// The samples that a step trains on.
struct TrainedSamples {
    std::vector<std::string> ids;
    std::vector<Trajectory> texts;
    std::vector<size_t> first;    // the ascending indices of those in the first update
    std::vector<LossTerm> terms;  // of the first update
};

// Construct it before the step's updates. All three functions are collective.
class StepExplainer {
public:
    StepExplainer(TrainedSamples samples, Float32Policy& policy, const Config& config);

    // In the first update, before the weights change.
    void measure_shares(const Gradients& gradients, double norm);
    // After the last update. The samples have only their ids, shares and changes.
    Explanation finish(const Tokenizer& tokenizer);

private:
    // [outputs] of the first update: their derivatives along the gradient. `weights` says how much each
    // matters.
    at::Tensor derivatives(const Gradients& gradients, double norm, const at::Tensor& weights);

    TrainedSamples samples_;
    Float32Policy& policy_;
    const Config& config_;
    at::Tensor before_;    // [outputs]
    at::Tensor owners_;    // [outputs], int64: indices into the samples
    at::Tensor in_first_;  // [outputs], bool
    Explanation explanation_;
};

}  // namespace reins
