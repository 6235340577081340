// The fields of a request or a filter. Each function throws an InputError that names a field of the wrong
// kind.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins::index {

// Both ends are included. Only a range with no ends holds NaN.
struct Range {
    double low = -INFINITY;
    double high = INFINITY;

    bool is_open() const { return low == -INFINITY && high == INFINITY; }
    bool holds(double value) const { return (value >= low && value <= high) || is_open(); }
    bool operator==(const Range&) const = default;
};

// Null is the same as leaving a field out.
const Json& field_of(const Json& object, const char* key);
std::optional<std::string> text_field(const Json& object, const char* key);
bool flag_field(const Json& object, const char* key);
std::optional<int64_t> count_field(const Json& object, const char* key, int64_t least = 0,
                                   int64_t most = INT32_MAX);
// The place of its value among the choices.
std::optional<size_t> choice_field(const Json& object, const char* key,
                                   const std::vector<std::string>& choices);
Range range_field(const Json& object, const char* key);
std::vector<std::string> texts_field(const Json& object, const char* key);

// "Did you mean ...?", or else a list of them.
std::string choices_in_words(const std::string& given, const std::vector<std::string>& choices);

}  // namespace reins::index
