#include "engine/algorithms/offline.h"

#include <ATen/ATen.h>

namespace reins {

Loss sft_loss(const at::Tensor& logprobs, int64_t mini_batch_tokens) {
    return {-logprobs.sum() / mini_batch_tokens};
}

Loss preference_loss(const at::Tensor& rewards, const at::Tensor& margins, int64_t mini_batch_pairs,
                     const AlgorithmConfig& config) {
    const auto mean = [&](const at::Tensor& per_pair) { return per_pair.sum() / mini_batch_pairs; };
    const at::Tensor chosen = rewards.select(1, 0);
    const at::Tensor rejected = rewards.select(1, 1);
    const at::Tensor reward_gap = chosen - rejected;
    return {
        mean(-at::log_sigmoid(reward_gap - margins) + config.center_weight * (chosen + rejected).square()),
        {{"preference/accuracy", mean((reward_gap.detach().sign().to(at::kDouble) + 1) / 2)},
         {"preference/margin", mean(reward_gap)},
         {"preference/chosen", mean(chosen)},
         {"preference/rejected", mean(rejected)}}};
}

at::Tensor dpo_rewards(const at::Tensor& logprobs, const at::Tensor& reference_logprobs,
                       const at::Tensor& lengths, const AlgorithmConfig& config) {
    return config.beta * sum_by_response(logprobs - reference_logprobs, lengths).view({-1, 2});
}

}  // namespace reins
