#include "engine/algorithms/reinforce.h"

#include <ATen/ATen.h>

namespace reins {

Advantages reinforce_advantages(const Rollout& rollout, const AlgorithmConfig& /*config*/) {
    const at::Tensor returns = token_rewards(rollout).flip(1).cumsum(1).flip(1);
    return {whiten(returns, rollout.mask, rollout.rescales)};
}

}  // namespace reins
