// What the reply types have in common. `reins` fills and prints a reply, and the window reads the same type.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json/json.h"
#include "base/json/json_limits.h"

// Declares the conversions that REINS_REPLY_FIELDS defines.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define REINS_REPLY(Type)                     \
    void to_json(Json& json, const Type& it); \
    void from_json(const Json& json, Type& it)
// NOLINTEND(bugprone-macro-parentheses)

namespace reins {

// A JSON object whose keys are data, in order.
template <typename Value>
using ByName = std::vector<std::pair<std::string, Value>>;

// Adds the members of `fields` to `object`. Unlike Json::update(), it moves them.
void append_fields(Json& object, Json fields);

// Empty if the text is not JSON, or a field has the wrong type. Another version of `reins` may have printed
// it, so a missing or null field keeps its default, and an unknown field is ignored.
template <typename Reply>
std::optional<Reply> parse_reply(std::string_view text) {
    try {
        return json_or_discarded(text).get<Reply>();
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

}  // namespace reins
