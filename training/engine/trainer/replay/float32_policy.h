// Measures the outputs of the trained models in float32, at their weights or a short way along a gradient.
// In bfloat16, rounding would exceed what one update changes. The trained weights are only read.
#pragma once

#include "assets/examples/trajectory.h"
#include "engine/distributed/gradients.h"
#include "engine/trainer/models.h"

namespace reins {

class Float32Policy {
public:
    Float32Policy(const RankModels& trained, const Launch& launch, const Config& config,
                  Collectives& collectives);

    // Both are collective, and return float64 [outputs] on the CPU: the logprob of each token in a loss mask,
    // or a reward model's score of each text. With a value function, each of those tokens' value follows.
    at::Tensor outputs(Trajectories texts, const Config& config);
    // At the weights plus `distance` times the gradient.
    at::Tensor outputs_along(const Gradients& gradients, double distance, Trajectories texts,
                             const Config& config);

private:
    at::Tensor forward(Trajectories texts, const Config& config);
    void drop_head_matrices() const;

    Collectives& collectives_;
    RankModels copy_;
    Parameters sources_;
    Parameters copies_;  // of `sources_`
};

}  // namespace reins
