// Turns a step's rewards into per-token advantages and returns.
#pragma once

#include <set>

#include "engine/algorithms/algorithm.h"
#include "engine/algorithms/controls.h"
#include "engine/trainer/step/experience.h"

namespace reins {

// The samples that have a reward to learn from.
struct ScoredSamples {
    std::vector<size_t> indices;
    std::vector<double> scores;            // after penalties
    std::vector<int64_t> groups;           // each pass of a prompt is a separate group
    std::vector<size_t> first_duplicates;  // the index of the group's first sample with identical tokens
};
ScoredSamples find_scored(const std::vector<Experience>& samples, const Config& config);

// The groups whose scores are all equal or missing in every trained pass. Replaced groups are skipped.
std::set<int> zero_variance_groups(const std::vector<Experience>& samples, const Config& config);

// Marks those groups as replaced, for dynamic sampling. Returns their number.
size_t replace_zero_variance_groups(std::vector<Experience>& samples, const Config& config);

// The input of an advantage function, with a row for each of `scored`, which must not be empty. A row
// holds only the sampled tokens. Adds the scores to `score_moments`.
Rollout padded_rollout(const ScoredSamples& scored, const std::vector<Experience>& samples,
                       const Config& config, double kl_coef, RunningMoments& score_moments);

// Fills in every scored sample's advantages and returns, and adds its score to `score_moments`. Returns the
// number of samples that algorithm.mask_truncated masks.
int add_advantages(std::vector<Experience>& samples, const Config& config, double kl_coef,
                   RunningMoments& score_moments);

}  // namespace reins
