// Keeps the code of each Python reward in the run folder, so that a run can be understood and resumed later.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"
#include "schema/run/run_folder.h"

namespace reins {

// A configuration's rewards by name. An eval set's own rewards are named SET/NAME.
Json rewards_by_name(const Json& config);

// Each such name with its reward's setting, such as "rewards[0]". The configuration need not be resolved.
std::vector<std::pair<std::string, std::string>> reward_keys(const Json& config);

// The hashes of a reward's file and of what it imports, as a manifest lists them under reward_sources.
Json describe_source(const fs::path& file);
// Names the first file in which two such descriptions differ, or is empty.
std::string changed_file(const Json& before, const Json& now);

// Copies each file and its imports to rewards/, in a folder named by their hash, and lists them in the
// manifest. Earlier copies stay. Returns a sentence for each reward whose code differs from what the manifest
// listed.
std::vector<std::string> keep_reward_sources(const RunFolder& run, const Json& config, Json& manifest);

// Points each reward whose file is gone at the run's copy of it. Returns a warning for each.
std::vector<Problem> use_kept_sources(const RunFolder& run, const Json& sources, Json& config);

// Copies the parent's stored sources into a fork.
void copy_reward_sources(const RunFolder& parent, const RunFolder& fork);

// The sources that a checkpoint was trained with. A checkpoint of format 1 lists none, so its run's are used.
Json reward_sources_of(const RunFolder& run, const Json& checkpoint_manifest = Json::object());

}  // namespace reins
