#include "engine/algorithms/grpo.h"

#include <ATen/ATen.h>

#include "engine/algorithms/surrogate.h"

namespace reins {

Advantages grpo_advantages(const Rollout& rollout, const AlgorithmConfig& config) {
    const GroupStatistics group = group_statistics(rollout.scores, rollout.groups);
    const at::Tensor advantages =
        config.divide_by_std && rollout.rescales ? group.centred / (group.stddev + 1e-4) : group.centred;
    return {advantages.unsqueeze(1) * rollout.mask};
}

Loss grpo_loss(const LossInput& input, const AlgorithmConfig& config) {
    const int64_t tokens = input.logprobs.numel();
    const auto token_mean = [&](const at::Tensor& per_token) {
        return per_token.sum() / input.mini_batch_tokens;
    };
    const auto mean = [&](const at::Tensor& per_token) {
        if (config.mean == LossMean::Token) return token_mean(per_token);
        if (config.mean == LossMean::Constant)
            return per_token.sum() / (input.mini_batch_samples * input.max_response_length);
        return (sum_by_response(per_token, input.lengths) / input.lengths).sum() / input.mini_batch_samples;
    };

    const at::Tensor log_ratios = input.logprobs - input.old_logprobs;
    Loss loss = clipped_surrogate(
        config.sequence_ratio ? repeat_per_token(sum_by_response(log_ratios, input.lengths) / input.lengths,
                                                 input.lengths, tokens)
                              : log_ratios,
        input.advantages, config, mean, token_mean);
    if (input.kl_coef == 0) return loss;

    // The k3 estimator of the KL, which is never negative.
    const at::Tensor reference_log_ratios = (input.logprobs - input.reference_logprobs).clamp(-20, 20);
    const at::Tensor k3 = at::expm1(-reference_log_ratios) + reference_log_ratios;
    loss.metrics["loss/kl"] = mean(config.kl.weighted ? k3 * clamped_ratio(log_ratios) : k3);
    loss.total = loss.total + input.kl_coef * loss.metrics["loss/kl"];
    return loss;
}

}  // namespace reins
