#include "engine/algorithms/algorithm.h"

#include <ATen/ATen.h>

#include "engine/algorithms/grpo.h"
#include "engine/algorithms/ppo.h"
#include "engine/algorithms/reinforce.h"
#include "engine/algorithms/rloo.h"

namespace reins {

const std::map<std::string, OnlineAlgorithm>& online_algorithms() {
    static const std::map<std::string, OnlineAlgorithm> algorithms = {
        {"ppo", {ppo_advantages, ppo_loss}},
        {"grpo", {grpo_advantages, grpo_loss}},
        {"rloo", {rloo_advantages, rloo_loss}},
        {"reinforce++", {reinforce_advantages, ppo_loss}},
    };
    return algorithms;
}

// whiten() and group_statistics() first subtract one of the values. Otherwise the rounded mean of equal
// values would leave a nonzero remainder.
at::Tensor whiten(const at::Tensor& values, const at::Tensor& mask, bool rescales) {
    const auto count = mask.sum().item<double>();
    if (count < 2) return values * mask;
    const at::Tensor shifted = (values - values.masked_select(mask > 0)[0]) * mask;
    const at::Tensor centred = (shifted - shifted.sum() / count) * mask;
    return rescales ? centred * at::rsqrt(centred.square().sum() / (count - 1) + 1e-8) : centred;
}

at::Tensor token_rewards(const Rollout& rollout) {
    const at::Tensor last = rollout.mask.sum(1, true).to(at::kLong) - 1;
    return (-rollout.kl_coef * (rollout.logprobs - rollout.reference_logprobs) * rollout.mask)
        .scatter_add(1, last, rollout.scores.unsqueeze(1));
}

GroupStatistics group_statistics(const at::Tensor& values, const at::Tensor& groups) {
    const at::Tensor empty = values.new_zeros({groups.max().item<int64_t>() + 1});
    const auto reduce_group = [&](const at::Tensor& per_sample, const char* reduction) {
        return empty.scatter_reduce(0, groups, per_sample, reduction, false).index_select(0, groups);
    };
    const at::Tensor size = reduce_group(at::ones_like(values), "sum");
    const at::Tensor shifted = values - reduce_group(values, "amin");
    const at::Tensor centred = shifted - reduce_group(shifted, "sum") / size;
    return {size, centred, (reduce_group(centred.square(), "sum") / (size - 1).clamp_min(1)).sqrt()};
}

// Computed as differences of a float64 cumulative sum.
at::Tensor sum_by_response(const at::Tensor& per_token, const at::Tensor& lengths) {
    const at::Tensor ends = per_token.cumsum(0, at::kDouble).index_select(0, lengths.cumsum(0) - 1);
    return at::diff(ends, 1, 0, ends.new_zeros({1})).to(per_token.scalar_type());
}

at::Tensor repeat_per_token(const at::Tensor& per_response, const at::Tensor& lengths, int64_t tokens) {
    return per_response.repeat_interleave(lengths, 0, tokens);
}

}  // namespace reins
