// The `code` reward: runs a response's Python against the row's tests, in the sandbox.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Both throw InputError if the sandbox cannot start.
std::unique_ptr<Reward> make_code_reward(const RewardConfig& config, const RewardContext& context);
void check_code_reward(const RewardConfig& config);
void check_code_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
