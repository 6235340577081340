// Appends JSON text to a string without building a Json, for the records that every step writes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json/json.h"

namespace reins {

// What these write parses to the same value and type as the output of to_line().
void append_json(std::string& text, const Json& value);
void append_json_string(std::string& text, std::string_view value);
void append_json_integer(std::string& text, int64_t value);
// A non-finite number becomes a string, as in number_to_json().
void append_json_number(std::string& text, double value);
// Appends `"key":`, after a comma unless the object has just been opened.
void append_json_key(std::string& text, std::string_view key);

}  // namespace reins
