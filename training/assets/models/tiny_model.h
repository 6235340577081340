// The built-in model: a small random GPT-2 with one token per byte.
#pragma once

#include "base/files/files.h"

namespace reins {

// Returns the model's folder in the user's cache, written on first use. Safe to call from several processes
// at once.
fs::path tiny_model_folder();

}  // namespace reins
