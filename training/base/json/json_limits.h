// Reads JSON from outside, which may be nested or hold numbers beyond what the library survives.
#pragma once

#include <algorithm>
#include <limits>
#include <string_view>

#include "base/json/json.h"

namespace reins {

// Copying, comparing and printing JSON recurse, and parsing a Json copies.
inline constexpr int kDeepestJson = 256;

// Looks only at brackets and quotes, so it goes before the parser.
bool nests_too_deeply(std::string_view text);

// A discarded value if the text is no JSON, or nests too deeply.
Json json_or_discarded(std::string_view text);

// 0 if it is missing. The library's own conversion of a number such as 1e300 is undefined.
template <class Whole>
Whole whole_field(const Json& object, const char* key) {
    if (!object.contains(key) || !object[key].is_number_float()) return object.value(key, Whole{0});
    constexpr Whole far = std::numeric_limits<Whole>::max() / 2 + 1;
    return static_cast<Whole>(std::clamp<double>(object[key].get<double>(), -far, far));
}

}  // namespace reins
