// Reads one field of a row. Faults throw InputError with a message that goes after the row's place.
#pragma once

#include <set>
#include <string>

#include "contract/json.h"

namespace reins {

using FieldNames = std::set<std::string>;

// The first few, in quotes.
std::string listed_fields(const FieldNames& names);

Json chat_message(const char* role, const std::string& content);
// Whether it looks like a list of messages.
bool is_chat(const Json& value);
// A chat with its prompt, and not an answer alone.
bool is_whole_chat(const Json& value);
// Whether a normalized message is the assistant's.
bool is_answer(const Json& message);

const Json& required_field(const Json& fields, const std::string& name, const std::string& fix);
[[noreturn]] void refuse_field(const std::string& name, const Json& value, const std::string& wanted,
                               const std::string& fix);

// Empty if the field is missing or null, which is how a table stores a value that a row lacks.
std::string optional_text(const Json& fields, const std::string& name);
// Text as it is. Messages, or a single one, as a normalized chat.
Json text_or_chat(const Json& fields, const std::string& name);

}  // namespace reins
