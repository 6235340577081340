// The most that a data file may hold. docs/data-files.md states each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reins {

inline constexpr int64_t kLargestDataFile = int64_t{64} << 30;  // also once unpacked
// A line, a JSON array's item, or a table's row with its line breaks.
inline constexpr size_t kLongestRow = size_t{64} << 20;
// Copying and printing JSON recurse, so deep nesting would overflow the stack.
inline constexpr size_t kDeepestNesting = 64;
// Of a file, and of any one object: each is looked up among all before it.
inline constexpr size_t kMostFields = 4096;

// Reading stops at so many faulty rows.
inline constexpr size_t kMostFaults = 20;

// Past the first size, a file may unpack to so many times what has been read of it.
inline constexpr int64_t kFreelyUnpacked = int64_t{256} << 20;
inline constexpr int64_t kLargestGzipRatio = 200;
inline constexpr int64_t kLargestParquetRatio = 2000;

}  // namespace reins
