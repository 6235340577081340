// Keeps a copy no more readable than its source.
#pragma once

#include <vector>

#include "base/files/files.h"

namespace reins {

// Removes the group and other permissions from `copy`, a file or folder that this user owns, unless those
// users can read all of `sources`. A source in a folder that they cannot enter counts as unreadable.
void restrict_like(const fs::path& copy, const std::vector<fs::path>& sources);

// Whether other users cannot read `source`, by the same rule.
bool is_private(const fs::path& source);

}  // namespace reins
