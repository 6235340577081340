// The built-in model: a small random GPT-2 with one token per byte.
#pragma once

#include "base/files/files.h"

namespace reins {

// Its folder in the user's cache, written on first use. Any number of processes may call this at once.
fs::path tiny_model_folder();

}  // namespace reins
