// A chat model behind an OpenAI-compatible endpoint, asked for a score.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Reaches no server.
std::unique_ptr<Reward> make_judge_reward(const RewardConfig& config, const RewardPlace& place);
void check_judge_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
