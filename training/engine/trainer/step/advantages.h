// Turns a step's rewards into per-token advantages and returns.
#pragma once

#include <set>

#include "engine/algorithms/controls.h"
#include "engine/trainer/step/experience.h"

namespace reins {

// The groups whose scores are all equal or missing in every trained turn. Replaced groups are skipped.
std::set<int> zero_variance_groups(const std::vector<Experience>& samples, const Config& config);

// Fills in every scored sample's advantages and returns, and adds its score to `score_moments`. Returns the
// number of samples that algorithm.mask_truncated masks.
int add_advantages(std::vector<Experience>& samples, const Config& config, double kl_coef,
                   RunningMoments& score_moments);

}  // namespace reins
