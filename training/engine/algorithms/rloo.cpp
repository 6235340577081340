#include "engine/algorithms/rloo.h"

#include <ATen/ATen.h>

#include "engine/algorithms/surrogate.h"

namespace reins {

Advantages rloo_advantages(const Rollout& rollout, const AlgorithmConfig& /*config*/) {
    // A reward minus the mean of the n - 1 others equals n / (n - 1) times the reward minus the group mean.
    const GroupStatistics group = group_statistics(token_rewards(rollout).sum(1), rollout.groups);
    return {(group.centred * group.size / (group.size - 1).clamp_min(1)).unsqueeze(1) * rollout.mask};
}

Loss rloo_loss(const LossInput& input, const AlgorithmConfig& config) {
    const auto mean = [&](const at::Tensor& per_response) {
        return per_response.sum() / input.mini_batch_samples;
    };
    return clipped_surrogate(sum_by_response(input.logprobs - input.old_logprobs, input.lengths),
                             input.advantages.index_select(0, input.lengths.cumsum(0) - 1), config, mean,
                             mean);
}

}  // namespace reins
