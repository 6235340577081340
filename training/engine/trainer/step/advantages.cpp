#include "engine/trainer/step/advantages.h"

#include <ATen/ATen.h>

#include "engine/algorithms/algorithm.h"
#include "engine/models/packing.h"

namespace reins {
namespace {

// The samples that have a reward to learn from.
struct Scored {
    std::vector<size_t> places;
    std::vector<double> scores;   // after penalties
    std::vector<int64_t> groups;  // each pass of a prompt is a group of its own
    std::vector<size_t> twins;    // the place of its group's first sample with the very same tokens
};

// By how much a reward model's score for one text can vary with the batch around it.
double batch_rounding(const Config& config) {
    const bool is_narrow = std::ranges::any_of(config.rewards, [](const RewardConfig& reward) {
        return reward.weight != 0 && reward.fields.value("precision", "") == "bfloat16";
    });
    return is_narrow ? 0.05 : 1e-4;
}

// Sums of weighted rewards differ in their last digits too. Dividing by the spread would turn either kind of
// rounding into an advantage.
void level_rounding(Scored& scored, const std::vector<Experience>& samples, double same_text_bound) {
    std::map<int64_t, std::vector<size_t>> members;
    for (size_t i = 0; i < scored.places.size(); ++i) {
        const Experience& sample = samples[scored.places[i]];
        std::vector<size_t>& earlier = members[scored.groups[i]];
        for (const size_t j : earlier) {
            const Experience& other = samples[scored.places[j]];
            const bool same_text = other.response == sample.response && other.prompt == sample.prompt;
            if (same_text) scored.twins[i] = scored.twins[j];
            if (std::abs(scored.scores[i] - scored.scores[j]) <=
                (same_text ? same_text_bound : 1e-12) * std::max(1.0, std::abs(scored.scores[i])))
                scored.scores[i] = scored.scores[j];
        }
        earlier.push_back(i);
    }
}

Scored find_scored(const std::vector<Experience>& samples, const Config& config) {
    const AlgorithmConfig& algorithm = config.algorithm;
    Scored scored;
    for (size_t i = 0; i < samples.size(); ++i) {
        const Experience& sample = samples[i];
        if (!std::isfinite(sample.reward) || sample.replaced) continue;
        double score = sample.reward - (sample.cut_off ? algorithm.missing_end_penalty : 0);
        if (algorithm.length_penalty)
            score -= length_penalty(std::ssize(sample.response), sample.limit, *algorithm.length_penalty);
        scored.places.push_back(i);
        scored.scores.push_back(score);
        scored.groups.push_back(int64_t{sample.group} * 2 + sample.pass);
    }
    scored.twins = scored.places;
    if (!online_algorithm(algorithm.name).uses_values)
        level_rounding(scored, samples, batch_rounding(config));
    return scored;
}

}  // namespace

std::set<int> groups_with_no_spread(const std::vector<Experience>& samples, const Config& config) {
    std::set<int> flat;
    for (const Experience& sample : samples) {
        if (!sample.replaced) flat.insert(sample.group);
    }
    const Scored scored = find_scored(samples, config);
    std::map<int64_t, double> first;
    for (size_t i = 0; i < scored.places.size(); ++i) {
        if (first.try_emplace(scored.groups[i], scored.scores[i]).first->second != scored.scores[i])
            flat.erase(samples[scored.places[i]].group);
    }
    return flat;
}

int add_advantages(std::vector<Experience>& samples, const Config& config, double kl_coef,
                   Moments& score_moments) {
    const Scored scored = find_scored(samples, config);
    const int64_t count = std::ssize(scored.places);
    if (count == 0) return 0;
    std::vector<int64_t> lengths(count);
    std::ranges::transform(scored.places, lengths.begin(),
                           [&](size_t i) { return std::ssize(samples[i].response); });
    const int64_t longest = std::ranges::max(lengths);
    const auto padded = [&](std::vector<float> Experience::*field) {
        at::Tensor rows = at::zeros({count, longest}, at::kDouble);
        for (int64_t i = 0; i < count; ++i)
            std::ranges::copy(samples[scored.twins[i]].*field, rows.data_ptr<double>() + i * longest);
        return rows;
    };

    const Rollout rollout{
        .mask = (at::arange(longest) < at::tensor(lengths).unsqueeze(1)).to(at::kDouble),
        .logprobs = padded(&Experience::logprobs),
        .reference_logprobs = padded(&Experience::reference_logprobs),
        .values = padded(&Experience::values),
        .scores = at::tensor(shape_scores(scored.scores, config.algorithm.score, score_moments), at::kDouble),
        .kl_coef = kl_coef,
        .groups = at::tensor(scored.groups)};
    const Advantages result = online_algorithm(config.algorithm.name).advantages(rollout, config.algorithm);
    int masked = 0;
    for (int64_t i = 0; i < count; ++i) {
        Experience& sample = samples[scored.places[i]];
        if (sample.cut_off && config.algorithm.mask_truncated) {
            ++masked;
            continue;
        }
        sample.advantages = to_floats(result.advantages[i].narrow(0, 0, lengths[i]));
        if (result.returns.defined()) sample.returns = to_floats(result.returns[i].narrow(0, 0, lengths[i]));
    }
    return masked;
}

}  // namespace reins
