#include "analysis/samples/request_fields.h"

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

std::optional<std::string> text_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return std::nullopt;
    if (!value.is_string()) refuse_field(key, value, "Give a text.");
    return value.get<std::string>();
}

bool flag_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (!value.is_null() && !value.is_boolean()) refuse_field(key, value, "Give true or false.");
    return value == Json(true);
}

std::optional<int64_t> count_field(const Json& object, const char* key, int64_t least, int64_t most) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return std::nullopt;
    if (!value.is_number_integer() || value.get<double>() < static_cast<double>(least) ||
        value.get<double>() > static_cast<double>(most))
        refuse_field(key, value, fmt::format("Give a whole number from {} to {}.", least, most));
    return value.get<int64_t>();
}

std::optional<size_t> choice_field(const Json& object, const char* key,
                                   const std::vector<std::string>& choices) {
    const std::optional<std::string> given = text_field(object, key);
    if (!given) return std::nullopt;
    const auto found = std::ranges::find(choices, *given);
    if (found == choices.end()) refuse_field(key, *given, choices_in_words(*given, choices));
    return found - choices.begin();
}

Range range_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return {};
    if (value.is_number()) return {value.get<double>(), value.get<double>()};
    const char* fix = R"(Give a number, or {"min": LOW, "max": HIGH} with either or both.)";
    if (!value.is_object()) refuse_field(key, value, fix);
    Range range;
    for (const auto& [name, end] : value.items()) {
        if ((name != "min" && name != "max") || !(end.is_number() || end.is_null()))
            refuse_field(key, value, fix);
        if (!end.is_null()) (name == "min" ? range.low : range.high) = end.get<double>();
    }
    return range;
}

std::vector<std::string> texts_field(const Json& object, const char* key) {
    const Json& value = field_of(object, key);
    if (value.is_null()) return {};
    if (!value.is_array() ||
        !std::all_of(value.begin(), value.end(), [](const Json& item) { return item.is_string(); }))
        refuse_field(key, value, "Give a list of texts.");
    return value.get<std::vector<std::string>>();
}

std::string choices_in_words(const std::string& given, const std::vector<std::string>& choices) {
    if (choices.empty()) return "There are none.";
    const std::string close = nearest(given, choices);
    return close.empty() ? fmt::format("Give one of: {}.", fmt::join(choices, ", "))
                         : fmt::format("Did you mean {}?", close);
}

}  // namespace reins::index
