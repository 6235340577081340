// Finds and installs math-verify, the Python library behind the math reward.
#pragma once

#include <string>

namespace reins {

// A Python that has it: the private environment's, the one that LibTorch comes from, or python3. Else "".
std::string find_math_verify();
// The same, but it searches once in a process, and throws InputError if there is none.
std::string math_verify_python();

// Into the private environment, as fetch_library() does.
void fetch_math_verify(const std::string& python);

}  // namespace reins
