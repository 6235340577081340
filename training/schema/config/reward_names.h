// Names the rewards that a configuration leaves unnamed.
#pragma once

#include <vector>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

// A reward takes its type's name. Where several would share it, they take their functions' or files' names,
// or else a number. Reports a given name that cannot be part of a metric's name.
void name_rewards(Json& resolved_rewards, std::vector<Problem>& problems);

}  // namespace reins
