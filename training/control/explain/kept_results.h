// Keeps explanations in the user's cache folder, so that the run stays untouched.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/replies/explain_reply.h"
#include "schema/run/run_folder.h"

namespace reins {

// The name is a hash of the step's records, so a step that a resume trained again has another file.
fs::path explanation_file(const RunFolder& run, int step, const std::vector<std::string>& assignments);

// Empty if there is none, or the file is damaged.
std::optional<Explanation> kept_explanation(const fs::path& file);
// Drops the oldest results beyond 1 GiB. Throws std::system_error.
void keep_explanation(const fs::path& file, const Explanation& explanation);

}  // namespace reins
