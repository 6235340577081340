// Rewards that are a plain function of the text.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Null if the type is no rule. Throws InputError for a bad pattern.
std::unique_ptr<Reward> make_rule_reward(const RewardConfig& config);

}  // namespace reins
