// The Python environment in the user's cache that holds the wheels, shared with packaging/install.sh.
#pragma once

#include <string>

#include "base/libraries/libraries.h"

namespace reins {

fs::path private_environment();
// The wheel's folder in the private environment. Empty if it is not installed.
fs::path private_package(const Library& library);

// Installs the wheel with pip, which shows its progress and follows the user's settings. `python` creates the
// environment if needed. Throws InputError if that fails, and std::runtime_error if pip fails.
void fetch_library(const Library& library, const std::string& python);
// Installs LibTorch without the libraries that only a GPU needs. fetch_library() can add them later.
void fetch_libtorch_for_cpu(const std::string& python);
inline constexpr int64_t kCpuLibtorchBytes = 1'200'000'000;  // installed

// A symlink to the user's own copy, for sessions where neither the environment variable nor python3 finds it.
fs::path remembered_link(const Library& library);
void remember_library(const Library& library, const fs::path& folder);

}  // namespace reins
