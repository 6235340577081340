// Finds the solution in a response to a programming task.
#pragma once

#include <string>
#include <string_view>

namespace reins {

// After any </think>: the last fenced block that is marked as Python, or else the last unmarked one, or else
// the text up to any fence. Empty if the reasoning is unfinished. If the tests call the solution, a block
// that defines nothing, such as an example of use, does not replace one that does.
std::string final_code(std::string_view response, bool is_called = false);

}  // namespace reins
