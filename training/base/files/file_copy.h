// Copies part of a file to disk. Unlike fs::copy_file, it tells a full disk from other errors.
#pragma once

#include <cstdint>

#include "base/files/files.h"

namespace reins {

// Makes `to` from the bytes [begin, end) of `file`, and flushes it.
void copy_range(const fs::path& file, int64_t begin, int64_t end, const fs::path& to);

}  // namespace reins
