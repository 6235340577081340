// Reads typed fields of a request or filter. A field of the wrong type throws an InputError that names it.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins::index {

// Both bounds are inclusive. Only an unbounded range contains NaN.
struct Range {
    double low = -INFINITY;
    double high = INFINITY;

    bool is_unbounded() const { return low == -INFINITY && high == INFINITY; }
    bool contains(double value) const { return (value >= low && value <= high) || is_unbounded(); }
    bool operator==(const Range&) const = default;
};

// Null counts as a missing field.
const Json& field_of(const Json& object, const char* key);
std::optional<std::string> string_field(const Json& object, const char* key);
bool boolean_field(const Json& object, const char* key);
std::optional<int64_t> count_field(const Json& object, const char* key, int64_t min = 0,
                                   int64_t max = INT32_MAX);
// The index of the field's value in `choices`.
std::optional<size_t> choice_field(const Json& object, const char* key,
                                   const std::vector<std::string>& choices);
Range range_field(const Json& object, const char* key);
std::vector<std::string> strings_field(const Json& object, const char* key);

// "Did you mean ...?", or else a list of the choices.
std::string suggest_choices(const std::string& input, const std::vector<std::string>& choices);

}  // namespace reins::index
