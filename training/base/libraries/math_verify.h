// Finds and installs math-verify, the Python library behind the math reward.
#pragma once

#include <string>

namespace reins {

// A Python that has math-verify: the private environment's, the one that LibTorch comes from, or python3.
// Empty if none has it.
std::string find_math_verify();
// Like find_math_verify(), but searches once per process, and throws InputError if there is none.
std::string math_verify_python();

// Installs into the private environment, like fetch_library().
void fetch_math_verify(const std::string& python);

}  // namespace reins
