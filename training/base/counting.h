// Whole numbers of things, in arithmetic and in words.
#pragma once

#include <cstdint>
#include <string>

namespace reins {

inline int64_t divide_up(int64_t whole, int64_t part) {
    return (whole + part - 1) / part;
}

// "1 rank", "3 passes"
inline std::string counted(int64_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

}  // namespace reins
