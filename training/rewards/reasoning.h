// Finds the reasoning in a response, for the rewards that read only what follows it.
#pragma once

#include "rewards/reward.h"

namespace reins {

// The reward's text, with <think> and </think> even if they are special tokens, which a decoded response
// lacks.
std::string text_with_reasoning(const RewardConfig& config, const RewardInput& input);
// Whether the response must have a </think>: the reward's `reasoning` requires it, or the prompt opens it.
bool must_close_reasoning(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
