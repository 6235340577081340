// Converts values to text, as Python's str and json.dumps do.
#pragma once

#include <optional>
#include <string>

#include "formats/jinja/value.h"

namespace reins::jinja {

std::string to_text(const Value& value);

struct JsonStyle {
    bool ascii_only = false;
    bool sort_keys = false;
    std::optional<std::string> indent;  // of one level; nullopt puts everything on one line
    std::string after_item = ", ";
    std::string after_key = ": ";
};

std::string to_json_text(const Value& value, const JsonStyle& style);

}  // namespace reins::jinja
