// Rule-based rewards (regex, length), which depend only on the text.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Null if the type is not a rule. Throws InputError for an invalid pattern.
std::unique_ptr<Reward> make_rule_reward(const RewardConfig& config);

}  // namespace reins
