// Copies part of a file. Unlike fs::copy_file, it distinguishes a full disk from other errors.
#pragma once

#include <cstdint>

#include "base/files/files.h"

namespace reins {

// Writes the bytes [begin, end) of `file` to the new file `to`, and syncs it to disk.
void copy_range(const fs::path& file, int64_t begin, int64_t end, const fs::path& to);

}  // namespace reins
