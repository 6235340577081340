// The loop of commands that read JSON Lines from standard input and answer on standard output.
#pragma once

#include <functional>
#include <string>

#include "base/json/json.h"

namespace reins {

// Answers each line immediately, so a caller can keep the process open. Adds the line number to an
// InputError.
void answer_requests(const std::function<Json(const Json& request)>& answer);

// Throws InputError if the field is missing or not a string.
std::string required_string(const Json& request, const std::string& field);

}  // namespace reins
