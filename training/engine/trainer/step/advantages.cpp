#include "engine/trainer/step/advantages.h"

#include <ATen/ATen.h>

#include "engine/models/packing.h"

namespace reins {
namespace {

void merge_near_equal_scores(ScoredSamples& scored, const std::vector<Experience>& samples,
                             double tolerance) {
    std::map<int64_t, std::vector<size_t>> members;
    for (size_t i = 0; i < scored.indices.size(); ++i) {
        const Experience& sample = samples[scored.indices[i]];
        std::vector<size_t>& earlier = members[scored.groups[i]];
        for (const size_t j : earlier) {
            const Experience& other = samples[scored.indices[j]];
            const bool same_text = other.response == sample.response && other.prompt == sample.prompt &&
                                   other.loss_mask == sample.loss_mask;
            if (same_text) scored.first_duplicates[i] = scored.first_duplicates[j];
            if (differ_by_rounding(scored.scores[i], scored.scores[j], same_text, tolerance))
                scored.scores[i] = scored.scores[j];
        }
        earlier.push_back(i);
    }
}

}  // namespace

ScoredSamples find_scored(const std::vector<Experience>& samples, const Config& config) {
    const AlgorithmConfig& algorithm = config.algorithm;
    ScoredSamples scored;
    for (size_t i = 0; i < samples.size(); ++i) {
        const Experience& sample = samples[i];
        if (!std::isfinite(sample.reward) || sample.replaced) continue;
        scored.indices.push_back(i);
        // The environment's tokens count in the length penalty, as they do in the limit.
        scored.scores.push_back(penalized_score(sample.reward, sample.truncated, std::ssize(sample.response),
                                                sample.max_new_tokens, algorithm));
        scored.groups.push_back(int64_t{sample.group} * config.generation.passes() + sample.pass);
    }
    scored.first_duplicates = scored.indices;
    if (!algorithm.spec().has_value_function)
        merge_near_equal_scores(scored, samples, same_text_tolerance(config.rewards));
    return scored;
}

std::set<int> zero_variance_groups(const std::vector<Experience>& samples, const Config& config) {
    std::set<int> zero_variance;
    for (const Experience& sample : samples) {
        if (!sample.replaced) zero_variance.insert(sample.group);
    }
    const ScoredSamples scored = find_scored(samples, config);
    std::map<int64_t, double> first;
    for (size_t i = 0; i < scored.indices.size(); ++i) {
        if (first.try_emplace(scored.groups[i], scored.scores[i]).first->second != scored.scores[i])
            zero_variance.erase(samples[scored.indices[i]].group);
    }
    return zero_variance;
}

size_t replace_zero_variance_groups(std::vector<Experience>& samples, const Config& config) {
    const std::set<int> zero_variance = zero_variance_groups(samples, config);
    for (Experience& sample : samples)
        sample.replaced = sample.replaced || zero_variance.contains(sample.group);
    return zero_variance.size();
}

Rollout padded_rollout(const ScoredSamples& scored, const std::vector<Experience>& samples,
                       const Config& config, double kl_coef, RunningMoments& score_moments) {
    const int64_t count = std::ssize(scored.indices);
    std::vector<int64_t> lengths(count);
    std::ranges::transform(scored.indices, lengths.begin(),
                           [&](size_t i) { return samples[i].loss_tokens(); });
    const int64_t longest = std::ranges::max(lengths);
    const auto padded = [&](std::vector<float> Experience::*field) {
        at::Tensor rows = at::zeros({count, longest}, at::kDouble);
        for (int64_t i = 0; i < count; ++i)
            std::ranges::copy(samples[scored.first_duplicates[i]].*field,
                              rows.data_ptr<double>() + i * longest);
        return rows;
    };

    return {.mask = (at::arange(longest) < at::tensor(lengths).unsqueeze(1)).to(at::kDouble),
            .logprobs = padded(&Experience::logprobs),
            .reference_logprobs = padded(&Experience::reference_logprobs),
            .values = padded(&Experience::values),
            .scores = at::tensor(normalize_scores(scored.scores, config.algorithm.score, score_moments),
                                 at::kDouble),
            .kl_coef = kl_coef,
            .groups = at::tensor(scored.groups)};
}

int add_advantages(std::vector<Experience>& samples, const Config& config, double kl_coef,
                   RunningMoments& score_moments) {
    const ScoredSamples scored = find_scored(samples, config);
    const int64_t count = std::ssize(scored.indices);
    if (count == 0) return 0;
    const Rollout rollout = padded_rollout(scored, samples, config, kl_coef, score_moments);
    const Advantages result =
        online_algorithms().at(config.algorithm.name).advantages(rollout, config.algorithm);
    int masked = 0;
    for (int64_t i = 0; i < count; ++i) {
        Experience& sample = samples[scored.indices[i]];
        if (sample.truncated && config.algorithm.mask_truncated) {
            ++masked;
            continue;
        }
        const int64_t length = sample.loss_tokens();
        sample.advantages = to_floats(result.advantages[i].narrow(0, 0, length));
        if (result.returns.defined()) sample.returns = to_floats(result.returns[i].narrow(0, 0, length));
    }
    return masked;
}

}  // namespace reins
