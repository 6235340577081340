// The environments that run no user's code, and so answer at once.
#pragma once

#include "rewards/environments/environment.h"

namespace reins {

// Ends an episode after the policy's first turn.
std::unique_ptr<Environment> make_single_turn_environment();

// generation.second_pass: answers the first turn with a new prompt, which it builds from that turn's text.
// Keeps a reference to `maker`.
std::unique_ptr<Environment> make_second_pass_environment(const PromptMaker& maker);

}  // namespace reins
