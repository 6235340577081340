#include "engine/trainer/replay/loss_terms.h"

#include <ATen/ATen.h>

#include <cmath>

#include "engine/algorithms/offline.h"
#include "engine/trainer/step/advantages.h"
#include "engine/trainer/step/scoring.h"

namespace reins {
namespace {

at::Tensor gradient_at(const at::Tensor& outputs, const std::function<Loss(const at::Tensor&)>& loss) {
    const at::Tensor leaf = outputs.to(at::kDouble).clone().requires_grad_();
    loss(leaf).total.backward();
    return leaf.grad();
}

// The terms that add up to the scores, each with a value per scored sample in place of its gradient.
std::vector<LossTerm> score_parts(const ScoredSamples& scored, const std::vector<Experience>& samples,
                                  const Config& config) {
    std::vector<LossTerm> parts;
    const auto add = [&](TermKind kind, const std::string& name, const std::function<double(size_t)>& of) {
        std::vector<double> values(scored.indices.size());
        std::ranges::transform(scored.indices, values.begin(), of);
        parts.push_back({kind, name, at::tensor(values, at::kDouble)});
    };
    for (size_t r = 0; r < config.rewards.size(); ++r) {
        add(TermKind::Reward, config.rewards[r].name, [&](size_t i) {
            const double value = training_scores(samples, i, config.generation).each[r];
            return std::isfinite(value) ? config.rewards[r].weight * value : 0;
        });
    }
    const AlgorithmConfig& algorithm = config.algorithm;
    if (algorithm.missing_end_penalty != 0)
        add(TermKind::Other, "missing EOS penalty",
            [&](size_t i) { return samples[i].truncated ? -algorithm.missing_end_penalty : 0; });
    if (algorithm.length_penalty) {
        add(TermKind::Other, "length penalty", [&](size_t i) {
            return -length_penalty(std::ssize(samples[i].response), samples[i].max_new_tokens,
                                   *algorithm.length_penalty);
        });
    }
    return parts;
}

// [samples]: the factor by which scaling and clipping multiplied each score's distance from the step's mean.
// What they made of the mean itself is the same for all samples, and belongs to the baseline.
at::Tensor score_factors(const std::vector<double>& scores, ScoreConfig config, RunningMoments moments) {
    const double clip = config.clip.value_or(INFINITY);
    config.clip.reset();
    const at::Tensor unclipped = at::tensor(normalize_scores(scores, config, moments), at::kDouble);
    const auto [lowest, highest] = std::ranges::minmax(scores);
    const double scale =
        highest > lowest ? (unclipped.max() - unclipped.min()).item<double>() / (highest - lowest) : 1;
    const at::Tensor mean = unclipped.mean();
    const at::Tensor slopes = (unclipped.clamp(-clip, clip) - mean.clamp(-clip, clip)) / (unclipped - mean);
    return at::where(unclipped != mean, slopes, (mean.abs() <= clip).to(at::kDouble)) * scale;
}

// [samples, 1]: the factor between the two, which are [samples, tokens]. It is the same within a group, and 0
// for a group without advantages.
at::Tensor rescaling_factors(const at::Tensor& rescaled, const at::Tensor& linear, const at::Tensor& groups) {
    const auto group_sums = [&](const at::Tensor& per_token) {
        return linear.new_zeros({groups.max().item<int64_t>() + 1})
            .index_add(0, groups, per_token.sum(1))
            .index_select(0, groups);
    };
    const at::Tensor squares = group_sums(linear.square());
    return at::where(squares > 0, group_sums(rescaled * linear) / squares, 0.0).unsqueeze(1);
}

// The terms of the advantages, each with its part of those of `first`, [tokens], in place of its gradient.
// The KL is last.
std::vector<LossTerm> advantage_parts(const std::vector<Experience>& samples, MiniBatch first,
                                      const Config& config, double kl_coef,
                                      const RunningMoments& score_moments) {
    const ScoredSamples scored = find_scored(samples, config);
    RunningMoments moments = score_moments;
    Rollout rollout = padded_rollout(scored, samples, config, kl_coef, moments);
    const auto advantages = [&] {
        return online_algorithms().at(config.algorithm.name).advantages(rollout, config.algorithm).advantages;
    };
    const at::Tensor rescaled = advantages();
    rollout.rescales = false;
    const at::Tensor factors = rescaling_factors(rescaled, advantages(), rollout.groups);
    const at::Tensor score_factor = score_factors(scored.scores, config.algorithm.score, score_moments);

    std::vector<int64_t> rows;
    for (const Experience* sample : first)
        rows.push_back(
            std::ranges::lower_bound(scored.indices, static_cast<size_t>(sample - samples.data())) -
            scored.indices.begin());
    const at::Tensor selected = at::tensor(rows);
    const at::Tensor mask = rollout.mask.index_select(0, selected) > 0;
    const auto part_of = [&](const at::Tensor& scores, double coef) {
        rollout.scores = scores;
        rollout.kl_coef = coef;
        return (advantages() * factors).index_select(0, selected).masked_select(mask);
    };
    rollout.values = at::zeros_like(rollout.values);
    std::vector<LossTerm> parts = score_parts(scored, samples, config);
    for (LossTerm& part : parts)
        part.gradient = part_of((part.gradient - part.gradient.mean()) * score_factor, 0);
    parts.push_back({TermKind::Kl, "KL", part_of(at::zeros_like(score_factor), kl_coef)});
    return parts;
}

}  // namespace

// No ratio is clipped in a step's first update, so the loss's gradient is linear in the advantages.
std::vector<LossTerm> online_terms(const std::vector<Experience>& samples, MiniBatch first,
                                   const Config& config, double kl_coef,
                                   const RunningMoments& score_moments) {
    LossInput input = loss_input(first, first, config, kl_coef, at::kCPU);
    const bool has_values = config.algorithm.spec().has_value_function;
    const int64_t tokens = input.mini_batch_tokens;
    const at::Tensor advantages = input.advantages.to(at::kDouble);
    input.old_logprobs = input.old_logprobs.to(at::kDouble);
    const at::Tensor outputs =
        has_values ? at::cat({input.old_logprobs, input.old_values.to(at::kDouble)}) : input.old_logprobs;
    const auto gradient_with = [&](const at::Tensor& part, double coef, bool with_value_loss) {
        return gradient_at(outputs, [&](const at::Tensor& leaf) {
            input.logprobs = leaf.narrow(0, 0, tokens);
            input.values = with_value_loss ? leaf.narrow(0, tokens, tokens) : at::Tensor();
            input.advantages = part;
            input.kl_coef = coef;
            return online_algorithms().at(config.algorithm.name).loss(input, config.algorithm);
        });
    };

    std::vector<LossTerm> terms = advantage_parts(samples, first, config, kl_coef, score_moments);
    at::Tensor baseline = advantages;
    for (LossTerm& term : terms) {
        baseline = baseline - term.gradient;
        term.gradient = gradient_with(term.gradient, term.kind == TermKind::Kl ? kl_coef : 0, false);
    }
    terms.push_back({TermKind::Other, has_values ? "value baseline" : "baseline",
                     gradient_with(baseline, 0, false), !has_values});
    if (has_values)
        terms.push_back({TermKind::Other, "value loss", gradient_with(at::zeros_like(advantages), 0, true)});
    return terms;
}

std::vector<LossTerm> offline_terms(std::span<const Example* const> first, const std::vector<double>& rewards,
                                    const Config& config) {
    const AlgorithmSpec& spec = config.algorithm.spec();
    std::vector<int64_t> lengths;
    std::vector<double> margins;
    for (const Example* example : first) {
        for (const ExampleText& text : example->texts)
            lengths.push_back(spec.trains_reward_model ? 1 : text.trajectory.loss_tokens());
        margins.push_back(spec.trains_reward_model ? example->margin : 0);
    }
    // The leaves are the outputs' changes.
    const at::Tensor unchanged = at::zeros({c10::sum_integers(lengths)}, at::kDouble);
    if (!spec.reads_pairs()) {
        return {{TermKind::Other, "cross-entropy", gradient_at(unchanged, [](const at::Tensor& leaf) {
                     return sft_loss(leaf, leaf.numel());
                 })}};
    }
    const auto gradient_with = [&](double center_weight) {
        AlgorithmConfig algorithm = config.algorithm;
        algorithm.center_weight = center_weight;
        return gradient_at(unchanged, [&](const at::Tensor& leaf) {
            const at::Tensor changes = spec.trains_reward_model
                                           ? leaf.view({-1, 2})
                                           : dpo_rewards(leaf, unchanged, at::tensor(lengths), algorithm);
            return preference_loss(at::tensor(rewards, at::kDouble).view({-1, 2}) + changes,
                                   at::tensor(margins, at::kDouble), std::ssize(first), algorithm);
        });
    };
    std::vector<LossTerm> terms = {{TermKind::Other, "preference loss", gradient_with(0)}};
    if (const double weight = config.algorithm.center_weight; weight != 0)
        terms.push_back(
            {TermKind::Other, "centring penalty", gradient_with(weight) - terms.front().gradient});
    return terms;
}

}  // namespace reins
