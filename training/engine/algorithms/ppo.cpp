#include "engine/algorithms/ppo.h"

#include <ATen/ATen.h>

#include "engine/algorithms/surrogate.h"

namespace reins {

Advantages ppo_advantages(const Rollout& rollout, const AlgorithmConfig& config) {
    const at::Tensor rewards = token_rewards(rollout);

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
    return {whiten(advantages, rollout.mask, rollout.rescales), advantages + values};
}

Loss ppo_loss(const LossInput& input, const AlgorithmConfig& config) {
    const auto mean = [&](const at::Tensor& per_token) { return per_token.sum() / input.mini_batch_tokens; };
    Loss loss = clipped_surrogate(input.logprobs - input.old_logprobs, input.advantages, config, mean, mean);
    if (!input.values.defined()) return loss;
    Loss value = value_loss(input, config);
    loss.total = loss.total + value.total;
    loss.metrics.merge(value.metrics);
    return loss;
}

Loss value_loss(const LossInput& input, const AlgorithmConfig& config) {
    const at::Tensor clipped =
        input.values.clamp(input.old_values - config.value_clip, input.old_values + config.value_clip);
    const at::Tensor errors =
        at::maximum((input.values - input.returns).square(), (clipped - input.returns).square());
    const at::Tensor loss = 0.5 * (errors.sum() / input.mini_batch_tokens);
    return {config.value_weight * loss, {{"loss/value", loss}}};
}

}  // namespace reins
