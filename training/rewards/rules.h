// Rule-based rewards, which depend only on the text.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Throws InputError for an invalid pattern.
std::unique_ptr<Reward> make_regex_reward(const RewardConfig& config, const RewardContext& context);
std::unique_ptr<Reward> make_length_reward(const RewardConfig& config, const RewardContext& context);

}  // namespace reins
