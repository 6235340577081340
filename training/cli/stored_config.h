// From a configuration that a run has stored to one that this user may run.
#pragma once

#include "base/problem.h"
#include "cli/commands.h"
#include "schema/config/migration.h"

namespace reins {

// `changed` is `stored` after --set. Throws InputError if it keeps code that the user has not trusted.
// Rewards whose files are gone get the run's copies, as `sources` lists them, each with a warning.
Json runnable_config(const RunFolder& run, const Json& sources, Json stored, Json changed, bool trusts,
                     std::vector<Problem>& warnings);

}  // namespace reins
