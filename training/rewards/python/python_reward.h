// The user's own function, in TRL's form or verl's, in a pool of worker processes.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Returns once every worker has imported the file.
std::unique_ptr<Reward> make_python_reward(const RewardConfig& config, const RewardPlace& place);

// These have the interpreter parse the file, and remember the result until the file changes.
void check_python_reward(const RewardConfig& config);
void check_python_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
