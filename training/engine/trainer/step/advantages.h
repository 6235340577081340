// From a step's rewards to what each token is to learn.
#pragma once

#include <set>

#include "engine/algorithms/controls.h"
#include "engine/trainer/step/experience.h"

namespace reins {

// The groups, of those that are not replaced, whose scores are all equal or missing, in every trained pass.
std::set<int> groups_with_no_spread(const std::vector<Experience>& samples, const Config& config);

// Gives every scored sample its advantages and returns, and adds its score to `score_moments`. Returns how
// many algorithm.mask_truncated leaves with none.
int add_advantages(std::vector<Experience>& samples, const Config& config, double kl_coef,
                   Moments& score_moments);

}  // namespace reins
