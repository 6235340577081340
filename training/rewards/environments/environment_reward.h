// The reward that the environment itself gave an episode: get_reward(), or the sum of an agent's rewards.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Does not apply to a sample without RewardInput::environment_score.
std::unique_ptr<Reward> make_environment_reward(const RewardConfig& config, const RewardContext& context);

}  // namespace reins
