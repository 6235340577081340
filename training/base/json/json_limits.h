// Reads untrusted JSON, whose deep nesting or huge numbers could crash the library.
#pragma once

#include <algorithm>
#include <limits>
#include <string_view>

#include "base/json/json.h"

namespace reins {

// Copying, comparing and printing JSON are recursive, and parsing a Json makes copies.
inline constexpr int kMaxJsonDepth = 256;

// Scans only brackets and quotes, so it is safe to call before parsing.
bool nests_too_deeply(std::string_view text, int max_depth = kMaxJsonDepth);

// Returns a discarded value if the text is not JSON, or nests too deeply.
Json json_or_discarded(std::string_view text);

// 0 if the key is missing. Clamps a number such as 1e300, whose conversion by the library is undefined.
template <class Integer>
Integer integer_field(const Json& object, const char* key) {
    if (!object.contains(key) || !object[key].is_number_float()) return object.value(key, Integer{0});
    constexpr Integer limit = std::numeric_limits<Integer>::max() / 2 + 1;
    return static_cast<Integer>(std::clamp<double>(object[key].get<double>(), -limit, limit));
}

}  // namespace reins
