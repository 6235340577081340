#include "rank/advantages.h"

#include <ATen/ATen.h>

#include "algorithms/algorithm.h"
#include "models/packing.h"

namespace reins {
namespace {

// The samples that have a reward to learn from.
struct Scored {
    std::vector<size_t> places;
    std::vector<double> scores;   // after penalties
    std::vector<int64_t> groups;  // each pass of a prompt is a group of its own
};

// Sums of weighted rewards differ in their last digits, and a reward model's score for one text with the
// batch around it. Dividing by the group's spread would turn that into an advantage.
bool differs_by_rounding(double a, double b, bool same_text) {
    return std::abs(a - b) <= (same_text ? 1e-4 : 1e-12) * std::max(1.0, std::abs(a));
}

void level_rounding(Scored& scored, const std::vector<Experience>& samples) {
    std::map<int64_t, std::vector<size_t>> members;
    for (size_t i = 0; i < scored.places.size(); ++i) {
        std::vector<size_t>& earlier = members[scored.groups[i]];
        const auto twin = std::ranges::find_if(earlier, [&](size_t j) {
            return differs_by_rounding(
                scored.scores[i], scored.scores[j],
                samples[scored.places[i]].response == samples[scored.places[j]].response);
        });
        if (twin != earlier.end()) scored.scores[i] = scored.scores[*twin];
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
            score -=
                length_penalty(std::ssize(sample.response), config.generation.longest_response(sample.pass),
                               *algorithm.length_penalty);
        scored.places.push_back(i);
        scored.scores.push_back(score);
        scored.groups.push_back(int64_t{sample.group} * 2 + sample.pass);
    }
    if (online_algorithm(algorithm.name).compares_groups) level_rounding(scored, samples);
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
            std::ranges::copy(samples[scored.places[i]].*field, rows.data_ptr<double>() + i * longest);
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
