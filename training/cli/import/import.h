// Converts the configurations of TRL, trlX, Accelerate and DeepSpeed into one for Reins.
#pragma once

#include <string>
#include <vector>

#include "schema/replies/import_reply.h"

namespace reins {

// Later files override earlier ones, and --set overrides all. Throws InputError listing every problem.
Imported import_config(const std::vector<std::string>& files, const std::vector<std::string>& assignments);

}  // namespace reins
