// Integer division that rounds up, and counts with a plural noun.
#pragma once

#include <cstdint>
#include <string>

namespace reins {

inline int64_t ceil_div(int64_t dividend, int64_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

// "1 rank", "3 passes"
inline std::string counted(int64_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

}  // namespace reins
