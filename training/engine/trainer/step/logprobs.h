// The forward passes over a rank's samples that come before the updates.
#pragma once

#include "engine/trainer/models.h"
#include "engine/trainer/step/experience.h"

namespace reins {

// Fills in the reference's logprobs and the critic's values. Also computes the policy's outputs, unless the
// samples have them from the sampler and those can be reused. The caller must call Lockstep::finish().
void add_logprobs(std::vector<Experience>& samples, const Config& config, const RankModels& models,
                  bool with_critic);

}  // namespace reins
