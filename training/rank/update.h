// The learning half of a step: advantages for the samples, and epochs of optimizer updates on them.
#pragma once

#include "algorithms/controls.h"
#include "rank/actors.h"
#include "rank/experience.h"
#include "rank/optimizer.h"

namespace reins {

// Gives every scored sample its advantages and returns, and adds its score to `score_moments`.
void add_advantages(std::vector<Experience>& samples, const AlgorithmConfig& config, double kl_coef,
                    Moments& score_moments);

struct UpdatePlan {
    int step = 0;
    double lr = 0;
    int64_t updates_before = 0;
};

struct UpdateResult {
    int applied = 0;
    int skipped = 0;  // for a gradient that was not finite
    Json metrics = Json::object();
};

UpdateResult update_policy(const std::vector<Experience>& samples, const UpdatePlan& plan,
                           const Config& config, Actors& actors, Optimizer& optimizer,
                           Collectives& collectives);

}  // namespace reins
