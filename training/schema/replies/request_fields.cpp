#include "schema/replies/request_fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"

namespace reins::index {
namespace {

[[noreturn]] void refuse_field(const char* key, const Json& value, const std::string& fix) {
    throw InputError(
        key, fmt::format("It cannot be {}.", value.dump(-1, ' ', false, Json::error_handler_t::replace)),
        fix);
}

}  // namespace

const Json& field_of(const Json& object, const char* key) {
    static const Json none;
    return object.contains(key) ? object[key] : none;
}

std::optional<std::string> string_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return std::nullopt;
    if (!value.is_string()) refuse_field(key, value, "Use a string.");
    return value.get<std::string>();
}

bool boolean_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (!value.is_null() && !value.is_boolean()) refuse_field(key, value, "Use true or false.");
    return value == Json(true);
}

std::optional<int64_t> count_field(const Json& object, const char* key, int64_t min, int64_t max) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return std::nullopt;
    if (!value.is_number_integer() || value.get<double>() < static_cast<double>(min) ||
        value.get<double>() > static_cast<double>(max))
        refuse_field(key, value, fmt::format("Use an integer from {} to {}.", min, max));
    return value.get<int64_t>();
}

std::optional<size_t> choice_field(const Json& object, const char* key,
                                   const std::vector<std::string>& choices) {
    const std::optional<std::string> input = string_field(object, key);
    if (!input) return std::nullopt;
    const auto found = std::ranges::find(choices, *input);
    if (found == choices.end()) refuse_field(key, *input, suggest_choices(*input, choices));
    return found - choices.begin();
}

Range range_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return {};
    if (value.is_number()) return {value.get<double>(), value.get<double>()};
    const char* fix = R"(Use a number, or {"min": LOW, "max": HIGH} with either or both.)";
    if (!value.is_object()) refuse_field(key, value, fix);
    Range range;
    for (const auto& [name, end] : value.items()) {
        if ((name != "min" && name != "max") || !(end.is_number() || end.is_null()))
            refuse_field(key, value, fix);
        if (!end.is_null()) (name == "min" ? range.low : range.high) = end.get<double>();
    }
    return range;
}

std::vector<std::string> strings_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return {};
    if (!value.is_array() ||
        !std::all_of(value.begin(), value.end(), [](const Json& item) { return item.is_string(); }))
        refuse_field(key, value, "Use a list of strings.");
    return value.get<std::vector<std::string>>();
}

std::string suggest_choices(const std::string& input, const std::vector<std::string>& choices) {
    if (choices.empty()) return "There are none.";
    const std::string close = nearest(input, choices);
    return close.empty() ? fmt::format("Use one of: {}.", fmt::join(choices, ", "))
                         : fmt::format("Did you mean {}?", close);
}

}  // namespace reins::index
