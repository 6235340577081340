// The http reward: calls a server with OpenRLHF's protocol or vLLM's /classify.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Does not contact the server.
std::unique_ptr<Reward> make_http_reward(const RewardConfig& config, const RewardContext& context);
void check_http_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
