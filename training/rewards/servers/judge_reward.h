// The judge reward: asks a chat model behind an OpenAI-compatible endpoint for a score.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Does not contact the server.
std::unique_ptr<Reward> make_judge_reward(const RewardConfig& config, const RewardContext& context);
void check_judge_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
