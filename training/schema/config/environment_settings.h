// The rules for combining the `environment` settings with each other and with the rest of a configuration.
#pragma once

#include <vector>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

// These two take any document. Only running the environment shows whether it does what it may.
bool environment_may_give_prompts(const Json& document);
bool environment_may_give_reward(const Json& document);

void check_environment_settings(const Json& resolved, std::vector<Problem>& problems);

}  // namespace reins
