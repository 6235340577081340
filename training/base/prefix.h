// How much two sequences have in common at their start.
#pragma once

#include <algorithm>
#include <cstddef>

namespace reins {

template <typename Left, typename Right>
size_t common_prefix_length(const Left& left, const Right& right) {
    return std::ranges::mismatch(left, right).in1 - left.begin();
}

}  // namespace reins
