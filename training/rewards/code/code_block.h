// Finds the solution in a response to a programming task.
#pragma once

#include <string>
#include <string_view>

namespace reins {

// After any </think>: the last fenced block that is marked as Python, or else the last unmarked one, or else
// the text up to any fence. Empty if the reasoning is unfinished.
std::string final_code(std::string_view response);

}  // namespace reins
