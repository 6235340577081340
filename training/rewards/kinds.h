// The table of reward types that need no LibTorch.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Null for a type that needs a model. Throws InputError where the reward cannot start.
std::unique_ptr<Reward> make_reward(const RewardConfig& config, const RewardPlace& place);

// What can be told before a run, without running the user's code or reaching a server. Both throw InputError.
void check_reward(const RewardConfig& config);
// After this, neither check starts a program that the configuration names.
void leave_interpreter_unstarted(RewardConfig& config);
// Whether a sample like this one has the columns that the reward needs.
void check_reward_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
