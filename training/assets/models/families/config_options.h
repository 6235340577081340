// Reads options of config.json as transformers does.
#pragma once

#include "base/json/json.h"

namespace reins::families {

// Keeps a damaged file from causing huge allocations.
inline constexpr int kMaxConfigCount = 1 << 16;

// Null means the default.
template <typename T>
T option_or(const Json& config, const char* option, T default_value) {
    return config.value(option, Json()).is_null() ? default_value : config[option].get<T>();
}

// Both throw InputError, naming the option and its value.
[[noreturn]] void refuse_option(const char* option, const Json& value);
void require_option(const Json& config, const char* option, const Json& supported);

}  // namespace reins::families
