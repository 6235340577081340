// Keeps the source of each Python reward in the run folder, so that a run can be understood later.
#pragma once

#include "contract/run_folder.h"

namespace reins {

// A configuration's rewards by name, or for a held-out set's own by SET/NAME.
Json rewards_by_name(const Json& config);

// Copies each file to rewards/, in a folder named by its hash, and lists it in the manifest. Earlier copies
// stay. Returns a sentence for each reward whose source differs from the one that the manifest listed.
std::vector<std::string> keep_reward_sources(const RunFolder& run, const Json& config, Json& manifest);
// Gives a fork its parent's copies, and their list in `manifest`.
void copy_reward_sources(const RunFolder& parent, const RunFolder& fork, Json& manifest);

}  // namespace reins
