// The Python environment in the user's cache that holds the wheels. packaging/install.sh fills the same one.
#pragma once

#include <string>

#include "base/libraries/libraries.h"

namespace reins {

fs::path private_environment();
// The wheel's folder there; empty if it has none.
fs::path private_package(const Library& library);

// Installs the wheel with pip, which shows its progress and follows the user's settings. `python` makes the
// environment if there is none. Throws InputError if it cannot be made, and std::runtime_error if pip fails.
void fetch_library(const Library& library, const std::string& python);
// The same for LibTorch, without the libraries that only a GPU needs. fetch_library() adds those later.
void fetch_libtorch_for_cpu(const std::string& python);
inline constexpr int64_t kCpuLibtorchBytes = 1'200'000'000;  // installed

// A link to a copy of the user's own, for sessions that have neither the variable nor that Python.
fs::path remembered_link(const Library& library);
void remember_library(const Library& library, const fs::path& folder);

}  // namespace reins
