// Runs the user's reward function, with TRL's or verl's signature, in a pool of worker processes.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Returns once every worker has imported the file.
std::unique_ptr<Reward> make_python_reward(const RewardConfig& config, const RewardContext& context);

// These have the interpreter parse the file, and cache the result until the file changes.
void check_python_reward(const RewardConfig& config);
void check_python_input(const RewardConfig& config, const RewardInput& input);
// Whether the function's source reads `environments`, which only live episodes have.
bool python_reward_takes_environments(const RewardConfig& config);

}  // namespace reins
