// A sequence classifier as a reward.
#pragma once

#include <c10/core/Device.h>

#include "rewards/reward.h"

namespace reins {

// It always runs in float32, so that a text's reward does not depend on the batch around it.
std::unique_ptr<Reward> make_classifier_reward(const RewardConfig& config, const fs::path& folder,
                                               c10::Device device, std::optional<int> micro);

}  // namespace reins
