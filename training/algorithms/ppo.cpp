#include "algorithms/ppo.h"

#include <ATen/ATen.h>

namespace reins {

Advantages ppo_advantages(const Rollout& rollout, const AlgorithmConfig& config) {
    // Every token pays for its KL, and the last one gets the score.
    const at::Tensor last = rollout.mask.sum(1, true).to(at::kLong) - 1;
    const at::Tensor rewards =
        (-rollout.kl_coef * (rollout.logprobs - rollout.reference_logprobs) * rollout.mask)
            .scatter_add(1, last, rollout.scores.unsqueeze(1));

    // Generalized advantage estimation. Past a response's end, rewards and values are 0.
    const at::Tensor values = rollout.values * rollout.mask;
    const at::Tensor advantages = at::zeros_like(rewards);
    at::Tensor next_value = at::zeros_like(rollout.scores);
    at::Tensor advantage = at::zeros_like(rollout.scores);
    for (int64_t t = rewards.size(1) - 1; t >= 0; --t) {
        const at::Tensor delta = rewards.select(1, t) + config.gamma * next_value - values.select(1, t);
        advantage = delta + config.gamma * config.lambda * advantage;
        advantages.select(1, t).copy_(advantage);
        next_value = values.select(1, t);
    }
    return {whiten(advantages, rollout.mask), advantages + values};
}

Loss ppo_loss(const LossInput& input, const AlgorithmConfig& config) {
    const auto mean = [&](const at::Tensor& per_token) { return per_token.sum() / input.update_tokens; };
    Loss loss;

    // The clipped surrogate. The clamp keeps the ratio, and so its gradient, finite.
    const at::Tensor ratio = (input.logprobs - input.old_logprobs).clamp(-20, 20).exp();
    const at::Tensor unclipped = -input.advantages * ratio;
    const at::Tensor clipped = -input.advantages * ratio.clamp(1 - config.clip, 1 + config.clip);
    at::Tensor surrogate = at::maximum(unclipped, clipped);
    loss.metrics["policy/clip_fraction"] = mean(clipped > unclipped);
    if (config.dual_clip) {
        const at::Tensor cap = -*config.dual_clip * input.advantages;
        const at::Tensor capped = (input.advantages < 0) & (surrogate > cap);
        surrogate = at::where(capped, cap, surrogate);
        loss.metrics["policy/dual_clip_fraction"] = mean(capped);
    }
    const at::Tensor policy_loss = mean(surrogate);

    const at::Tensor clipped_values =
        input.values.clamp(input.old_values - config.value_clip, input.old_values + config.value_clip);
    const at::Tensor value_loss = 0.5 * mean(at::maximum((input.values - input.returns).square(),
                                                         (clipped_values - input.returns).square()));

    loss.total = policy_loss + config.value_weight * value_loss;
    loss.metrics["loss/policy"] = policy_loss;
    loss.metrics["loss/value"] = value_loss;
    loss.metrics["loss/total"] = loss.total;
    return loss;
}

}  // namespace reins
