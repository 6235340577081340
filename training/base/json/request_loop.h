// The loop of the commands that turn JSON Lines on standard input into JSON Lines on standard output.
#pragma once

#include <functional>
#include <string>

#include "base/json/json.h"

namespace reins {

// Answers each line at once, so a caller can keep the process open. An InputError gets the line's number.
void answer_requests(const std::function<Json(const Json& request)>& answer);

// Throws InputError if it is missing or not text.
std::string required_text(const Json& request, const std::string& field);

}  // namespace reins
