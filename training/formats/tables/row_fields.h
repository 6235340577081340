// Reads one field of a row. Faults throw InputError with a message that goes after the row's place.
#pragma once

#include <set>
#include <string>

#include "base/json/json.h"

namespace reins {

using FieldNames = std::set<std::string>;

// The first few, in quotes.
std::string listed_fields(const FieldNames& names);

Json chat_message(const char* role, const std::string& content);
// Whether it looks like a list of messages.
bool is_chat(const Json& value);
// A chat with its prompt, and not an answer alone.
bool is_whole_chat(const Json& value);
// For a chat in any form.
bool ends_with_answer(const Json& chat);
// Whether a normalized message is the assistant's.
bool is_answer(const Json& message);

bool is_blank(std::string_view text);
// Null, blank text, or an empty list or object: how a table stores a value that a row lacks.
bool is_absent(const Json& value);
// A list or an object, also one that is stored as JSON text, as in TRL. Null for a mere word or number.
Json stored_json(const Json& fields, const std::string& name, Json::value_t type);

const Json& required_field(const Json& fields, const std::string& name, const std::string& fix);
[[noreturn]] void refuse_field(const std::string& name, const Json& value, const std::string& wanted,
                               const std::string& fix);

// Empty if the field is missing or null, which is how a table stores a value that a row lacks.
std::string optional_text(const Json& fields, const std::string& name);
// Text as it is. Messages, or a single one, as a normalized chat.
Json text_or_chat(const Json& fields, const std::string& name);

}  // namespace reins
