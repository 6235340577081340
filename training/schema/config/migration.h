// Upgrades a configuration that an earlier release stored in a run or a checkpoint.
#pragma once

#include "base/json/json.h"
#include "schema/run/run_folder.h"

namespace reins {

// Writes out the old value of each default that has changed, so that the run continues as it began. "version"
// keeps the stored number until the configuration is resolved.
Json migrated_config(Json stored, const RunFolder& run);

// The run's config.json, migrated.
Json read_run_config(const RunFolder& run);

// Event texts for a resume or a fork: the bug fixes that may change this run's curves from now on.
std::vector<std::string> fixes_since(const Json& stored);

// The run whose config.json this file is, if any.
std::optional<RunFolder> run_of_config(const fs::path& file);

}  // namespace reins
