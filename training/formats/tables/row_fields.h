// Reads one field of a row. Errors are InputErrors, which the caller prefixes with the row's location.
#pragma once

#include <set>
#include <string>

#include "base/json/json.h"

namespace reins {

using FieldNames = std::set<std::string>;

// The first few names, quoted, for a message.
std::string listed_fields(const FieldNames& names);

Json chat_message(const char* role, const std::string& content);
// Whether it looks like a list of messages.
bool is_chat(const Json& value);
// Whether it is a chat that includes the prompt, rather than only the answer.
bool is_chat_with_prompt(const Json& value);
// Accepts both role/content and ShareGPT messages.
bool ends_with_answer(const Json& chat);
// Whether a normalized message is the assistant's.
bool is_answer(const Json& message);

bool is_blank(std::string_view text);
// Null, a blank string, or an empty list or object: the ways in which tables store a missing value.
bool is_absent(const Json& value);
// Returns a list or object field, decoding it if it is stored as a JSON string, as in TRL. Returns null for a
// plain string or a number.
Json stored_json(const Json& fields, const std::string& name, Json::value_t type);

const Json& required_field(const Json& fields, const std::string& name, const std::string& fix);
[[noreturn]] void refuse_field(const std::string& name, const Json& value, const std::string& expected,
                               const std::string& fix);

// Returns "" if the field is missing or null. Tables store a missing value as null.
std::string optional_text(const Json& fields, const std::string& name);
// Returns a string unchanged, and a list of messages or a single message as a normalized chat.
Json text_or_chat(const Json& fields, const std::string& name);

}  // namespace reins
