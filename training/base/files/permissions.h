// Keeps a copy no more readable than its source.
#pragma once

#include <vector>

#include "base/files/files.h"

namespace reins {

// Takes from `copy`, a file or folder of this user's, the rights of its group and of others unless they can
// read every one of `sources`. A source in a folder that they cannot enter counts as unreadable.
void restrict_like(const fs::path& copy, const std::vector<fs::path>& sources);

}  // namespace reins
