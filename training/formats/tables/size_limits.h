// Size limits for data files. docs/reference/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reins {

inline constexpr int64_t kMaxDataFileBytes = int64_t{64} << 30;  // also applies after unpacking
// A line, a JSON array's item, or a table's row with its line breaks.
inline constexpr size_t kMaxRowBytes = size_t{64} << 20;
// Copying and printing JSON recurse, so deep nesting would overflow the stack.
inline constexpr size_t kMaxRowDepth = 64;
// Per file and per object. Each field is compared with all earlier ones, which takes quadratic time.
inline constexpr size_t kMaxFields = 4096;

// Reading stops after this many bad rows.
inline constexpr size_t kMaxRowErrors = 20;

// Guards against decompression bombs: above the threshold, the unpacked size may be at most the ratio times
// the bytes read.
inline constexpr int64_t kUnpackRatioThreshold = int64_t{256} << 20;
inline constexpr int64_t kMaxGzipRatio = 200;
inline constexpr int64_t kMaxParquetRatio = 2000;

}  // namespace reins
