// The math reward: 1 if a response's final answer equals the row's answer, otherwise 0.
#pragma once

#include "rewards/reward.h"

namespace reins {

std::unique_ptr<Reward> make_math_reward(const RewardConfig& config, const RewardContext& context);
void check_math_reward(const RewardConfig& config);
void check_math_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
