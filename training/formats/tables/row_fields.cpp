#include "formats/tables/row_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/json/json_limits.h"
#include "base/problem.h"
#include "base/text/utf8.h"
#include "formats/chat/chat.h"
#include "formats/text/unicode.h"

namespace reins {
namespace {

bool is_message(const Json& value) {
    return value.contains("role") || value.contains("from");
}

std::string kind_of_value(const Json& value) {
    if (value.is_array()) return "a list";
    if (value.is_object()) return "an object";
    if (value.is_string()) return "a string";
    return value.is_null() ? "null" : fmt::format("the {} {}", value.type_name(), value.dump());
}

}  // namespace

std::string listed_fields(const FieldNames& names) {
    constexpr size_t max_listed = 12;
    if (names.empty()) return "none";
    std::vector<std::string> shown(names.begin(), names.end());
    shown.resize(std::min(max_listed, shown.size()));
    return fmt::format("\"{}\"{}", fmt::join(shown, "\", \""), names.size() > max_listed ? " and more" : "");
}

Json chat_message(const char* role, const std::string& content) {
    return {{"role", role}, {"content", content}};
}

bool is_chat(const Json& value) {
    return value.is_array() && !value.empty() && is_message(value[0]);
}

bool is_chat_with_prompt(const Json& value) {
    if (!is_chat(value)) return false;
    const Json speaker = value[0].value("role", value[0].value("from", Json()));
    return speaker == "system" || speaker == "developer" || speaker == "user" || speaker == "human";
}

bool ends_with_answer(const Json& chat) {
    if (!chat.back().is_object()) return false;
    const Json speaker = chat.back().value("role", chat.back().value("from", Json()));
    return speaker == "assistant" || speaker == "gpt" || speaker == "chatgpt" || speaker == "function_call";
}

bool is_blank(std::string_view text) {
    for (size_t at = 0; at < text.size();) {
        if (!is_whitespace(next_character(text, at))) return false;
    }
    return true;
}

bool is_absent(const Json& value) {
    return value.is_string() ? is_blank(value.get_ref<const std::string&>()) : value.empty();
}

Json stored_json(const Json& fields, const std::string& name, Json::value_t type) {
    const Json stored = fields.value(name, Json());
    Json value = stored;
    if (const auto* text = stored.get_ptr<const std::string*>()) {
        const size_t first = text->find_first_not_of(" \t\r\n");
        if (first == std::string::npos || ((*text)[first] != '[' && (*text)[first] != '{')) return {};
        value = json_or_discarded(*text);
    } else if (stored.is_primitive()) {
        return {};
    }
    if (value.type() != type) {
        refuse_field(name, stored, type == Json::value_t::array ? "a JSON list" : "a JSON object",
                     "Fix it, or list it in data.extra_columns if it is not for the chat template.");
    }
    return value;
}

bool is_answer(const Json& message) {
    return message["role"] == "assistant";
}

const Json& required_field(const Json& fields, const std::string& name, const std::string& fix) {
    if (fields.contains(name)) return fields[name];
    FieldNames names;
    for (const auto& field : fields.items()) names.insert(field.key());
    throw InputError("", fmt::format("it has no field \"{}\" (its fields: {}).", name, listed_fields(names)),
                     fix);
}

void refuse_field(const std::string& name, const Json& value, const std::string& expected,
                  const std::string& fix) {
    throw InputError("", fmt::format("the field \"{}\" is {}, not {}.", name, kind_of_value(value), expected),
                     fix);
}

std::string optional_text(const Json& fields, const std::string& name) {
    const Json value = fields.value(name, Json());
    if (value.is_null()) return "";
    if (!value.is_string()) refuse_field(name, value, "a string", "Write it as one JSON string.");
    return value;
}

Json text_or_chat(const Json& fields, const std::string& name) {
    const Json& value = required_field(fields, name, "Add the field to this row, or remove the row.");
    if (value.is_string()) return value;
    if (!is_chat(value) && !is_message(value))
        refuse_field(name, value, "a string",
                     "Write it as one JSON string or a list of messages, or remove the row.");
    try {
        return normalized_chat(value.is_array() ? value : Json::array({value}));
    } catch (const InputError& error) {
        const Problem& problem = error.problems().front();
        throw InputError("", fmt::format("{} It is in the field \"{}\".", problem.message, name),
                         problem.fix);
    }
}

}  // namespace reins
