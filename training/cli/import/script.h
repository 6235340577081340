// Extracts the settings from a Python training script by parsing it, without executing it.
#pragma once

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// Returns {"class", "settings", "notes": {key: message}}. Throws InputError.
Json read_script(const fs::path& file);
// Returns {"tools", "agents"}: the names of a file's verl function tools and OpenRLHF agents. Throws
// InputError.
Json read_tool_script(const fs::path& file);

}  // namespace reins
