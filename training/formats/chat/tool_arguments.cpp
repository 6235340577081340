#include "formats/chat/tool_arguments.h"

#include <charconv>
#include <cmath>
#include <optional>

#include "base/json/json_limits.h"
#include "formats/jinja/strings.h"

namespace reins {
namespace {

// Null unless `object` is an object with this key.
const Json& schema_member(const Json& object, const std::string& key) {
    static const Json none;
    return object.contains(key) ? object[key] : none;
}

void add_schema_types(const Json& schema, std::vector<Json>& types) {
    for (const Json& type : schema_member(schema, "type")) types.push_back(type);
    for (const Json& choice : schema_member(schema, "anyOf")) add_schema_types(choice, types);
    if (schema_member(schema, "nullable") == true) types.emplace_back("null");
}

// Accepts Python's spellings too, such as "+7" and "1_000".
template <class Number>
std::optional<Number> python_number(std::string_view text) {
    const auto is_digit = [&](size_t at) { return at < text.size() && text[at] >= '0' && text[at] <= '9'; };
    std::string plain;
    for (size_t at = text.starts_with('+') && !text.starts_with("+-") ? 1 : 0; at < text.size(); ++at) {
        if (text[at] != '_' || !is_digit(at - 1) || !is_digit(at + 1)) plain += text[at];
    }
    Number number = 0;
    const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
    if (error != std::errc() || end != plain.data() + plain.size()) return std::nullopt;
    return number;
}

Json cast_number(std::string_view text) {
    const double number = python_number<double>(text).value_or(NAN);
    if (!std::isfinite(number)) return Json::value_t::discarded;
    if (text.find('.') == text.npos && number == std::trunc(number) && std::abs(number) < 0x1p63)
        return static_cast<int64_t>(number);
    return number;
}

// A discarded value if the text is not of that type.
Json cast_text(std::string_view text, const Json& type) {
    if (type == "integer") {
        if (const auto number = python_number<int64_t>(text)) return *number;
    } else if (type == "number") {
        return cast_number(text);
    } else if (type == "boolean") {
        const std::string word = jinja::lower_case(text);
        if (word == "true" || word == "1") return true;
        if (word == "false" || word == "0") return false;
    } else if (type == "null") {
        if (text == "null" || text == "None") return nullptr;
    } else if (type == "object" || type == "array") {
        if (Json value = parse_argument_json(text); type == value.type_name()) return value;
    }
    return Json::value_t::discarded;
}

void cast_if_text(Json& value, const std::vector<Json>& types) {
    if (!value.is_string()) return;
    const std::string_view text = jinja::strip_left(jinja::strip_right(value.get_ref<const std::string&>()));
    for (const Json& type : types) {
        if (Json cast = cast_text(text, type); !cast.is_discarded()) {
            value = std::move(cast);
            return;
        }
    }
}

}  // namespace

Json parse_argument_json(std::string_view text) {
    // The library would take a NUL for the end of the text.
    if (nests_too_deeply(text, kMaxJsonDepth / 4) || text.find('\0') != text.npos)
        return Json::value_t::discarded;
    return json_or_discarded(text);
}

void cast_arguments(Json& function, const Json& tools) {
    if (!function["arguments"].is_object()) return;
    for (const Json& tool : tools) {
        const Json& schema = tool.contains("function") ? tool["function"] : tool;
        if (schema_member(schema, "name") != function["name"]) continue;
        const Json& properties = schema_member(schema_member(schema, "parameters"), "properties");
        for (const auto& [key, argument] : function["arguments"].items()) {
            std::vector<Json> types;
            add_schema_types(schema_member(properties, key), types);
            if (!argument.is_array()) {
                cast_if_text(argument, types);
                continue;
            }
            for (Json& item : argument) cast_if_text(item, types);
        }
        return;
    }
}

}  // namespace reins
