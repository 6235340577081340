// The `reins` of every rank but 0 in a launcher's job. It runs one reins-rank on the supervisor's behalf.
#pragma once

#include <functional>

#include "control/nodes/relay_messages.h"
#include "schema/ranks/launcher.h"
#include "schema/run/run_folder.h"

namespace reins {

// Accepts the run's resolved configuration. Throws InputError if this node cannot run it.
using PlaceRank = std::function<Placement(const Json& config)>;

// Returns the run's exit status.
int run_relay(const RunFolder& run, const RankInfo& rank_info, const PlaceRank& place);

}  // namespace reins
