// Splits the loss of a step's first update into its terms: each reward, the KL, and whatever else it has.
#pragma once

#include "assets/examples/examples.h"
#include "engine/trainer/step/online_updates.h"
#include "schema/config/score_shaping.h"
#include "schema/replies/explain_reply.h"

namespace reins {

struct LossTerm {
    TermKind kind = TermKind::Other;
    std::string name;
    // The term's gradient with respect to the model's outputs: float64 [outputs], as Float32Policy lays them
    // out.
    at::Tensor gradient;
    bool is_remainder = false;  // what the other terms leave over, which is often nothing
};

// `first` is the update's part of `samples`. `score_moments` are those before the step.
//
// A reward's term is its part of the advantages, at the standard deviations that the total reward gave. Its
// mean over the step belongs to the baseline, so adding a constant to a reward does not change its term.
std::vector<LossTerm> online_terms(const std::vector<Experience>& samples, MiniBatch first,
                                   const Config& config, double kl_coef, const RunningMoments& score_moments);

// For pairs, `rewards` has the recorded reward of each of the examples' texts.
std::vector<LossTerm> offline_terms(std::span<const Example* const> first, const std::vector<double>& rewards,
                                    const Config& config);

}  // namespace reins
