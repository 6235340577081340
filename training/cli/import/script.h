// The settings in a Python training script, which Python's parser reads and nothing runs.
#pragma once

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// {"class", "settings", "notes": {key: message}}. Throws InputError.
Json read_script(const fs::path& file);

}  // namespace reins
