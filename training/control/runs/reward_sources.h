// Keeps the code of each Python reward and of the environment in the run folder, so that a run can be
// understood and resumed later.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"
#include "schema/run/run_folder.h"

namespace reins {

// The name and the setting, such as "rewards[0]", of each reward and of the environment: whatever may have a
// `file` and an `interpreter`. An eval set's own rewards are named SET/NAME, and the environment
// "environment.file", which no reward can be. The configuration need not be resolved.
std::vector<std::pair<std::string, std::string>> source_keys(const Json& config);

// The Python files of a resolved configuration, by those names.
std::map<std::string, fs::path> python_files(const Json& config);

// A sentence that says that `file`, a part of the source of this name, has changed.
std::string changed_source_note(const std::string& name, const std::string& file);

// The hashes of a reward's file and of what it imports, as a manifest lists them under reward_sources.
Json describe_source(const fs::path& file);
// Names the first file in which two such descriptions differ, or is empty.
std::string changed_file(const Json& before, const Json& now);

// Copies each file and its imports to rewards/, in a folder named by their hash, and lists them in the
// manifest. Earlier copies stay. Returns a sentence for each source that differs from what the manifest
// listed.
std::vector<std::string> keep_reward_sources(const RunFolder& run, const Json& config, Json& manifest);

// Points each setting whose file is gone at the run's copy of it. Returns a warning for each.
std::vector<Problem> use_kept_sources(const RunFolder& run, const Json& sources, Json& config);

// Copies the parent's stored sources into a fork.
void copy_reward_sources(const RunFolder& parent, const RunFolder& fork);

// The sources that a checkpoint was trained with. A checkpoint of format 1 lists none, so its run's are used.
Json reward_sources_of(const RunFolder& run, const Json& checkpoint_manifest = Json::object());

}  // namespace reins
