// Reads the arguments of a tool call, and gives them the types that the tool's schema declares.
#pragma once

#include <string_view>

#include "base/json/json.h"

namespace reins {

// A discarded value if the text is not JSON, or nests too deeply to be kept inside a record.
Json parse_argument_json(std::string_view text);

// Converts the strings in `function`, a {"name", "arguments"}, as transformers does: "7" becomes 7 for an
// integer parameter. A string that is not of the declared type stays.
void cast_arguments(Json& function, const Json& tools);

}  // namespace reins
