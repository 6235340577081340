// Brings the configuration that an earlier release stored in a run or a checkpoint up to date.
#pragma once

#include "base/json/json.h"
#include "schema/run/run_folder.h"

namespace reins {

// Writes out each default that has changed since, so that the run goes on as it began. "version" keeps the
// stored number until the configuration is resolved.
Json migrated_config(Json stored, const RunFolder& run);

// The run's config.json, migrated.
Json read_run_config(const RunFolder& run);

// For the events of a resume or a fork: the fixed results that may move this run's curves from here on.
std::vector<std::string> fixes_since(const Json& stored);

// The run whose own configuration this file is.
std::optional<RunFolder> run_of_config(const fs::path& file);

}  // namespace reins
