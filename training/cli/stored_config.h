// Turns a run's stored configuration into one that this user may execute.
#pragma once

#include "base/problem.h"
#include "cli/commands.h"
#include "schema/config/migration.h"

namespace reins {

// `changed` is `stored` after --set. Throws InputError if it still has code that the user has not trusted.
// A reward whose file is missing uses the run's copy, listed in `sources`, and adds a warning.
Json runnable_config(const RunFolder& run, const Json& sources, Json stored, Json changed, bool trusts,
                     std::vector<Problem>& warnings);

}  // namespace reins
