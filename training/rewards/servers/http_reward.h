// A reward server that speaks OpenRLHF's protocol, or vLLM's /classify.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Reaches no server.
std::unique_ptr<Reward> make_http_reward(const RewardConfig& config, const RewardPlace& place);
void check_http_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
