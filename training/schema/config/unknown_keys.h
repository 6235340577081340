// Finds the keys in a configuration that are not settings, and suggests what was meant.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

// `prefix` is the key of `object` with a trailing dot, or empty for the whole configuration.
void find_unknown_keys(const Json& object, const std::string& prefix, const std::string& algorithm,
                       std::vector<Problem>& problems);

// A value as an error message shows it: JSON on one line, truncated.
std::string format_value(const Json& value);

}  // namespace reins
