// Proximal policy optimization (Schulman et al., 2017), with a KL penalty in the reward (Ziegler et al.,
// 2019).
#pragma once

#include "engine/algorithms/algorithm.h"

namespace reins {

Advantages ppo_advantages(const Rollout& rollout, const AlgorithmConfig& config);
// Includes the value loss if `input.values` is defined.
Loss ppo_loss(const LossInput& input, const AlgorithmConfig& config);
Loss value_loss(const LossInput& input, const AlgorithmConfig& config);

}  // namespace reins
