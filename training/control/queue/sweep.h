// Expands the lists of a sweep file and of --sweep into one configuration for each combination.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

inline constexpr size_t kMaxSweptRuns = 100;

struct SweptRun {
    std::string values;  // "lr=0.001-seed=2"; empty if nothing is swept
    Json config;         // its name ends in those values
    std::string sweep;   // "gsm8k: lr × seed"; empty if nothing is swept
};

// Each of `sweeps` is "KEY=[V1,V2]". They come after the lists in `base`, and replace a list of the same key.
// The last list's values change fastest. `assignments` are those of --set, which `base` has already. Throws
// InputError with the problems of all lists.
std::vector<SweptRun> expand_sweeps(const Json& base, const std::vector<std::string>& sweeps,
                                    const std::vector<std::string>& assignments);

}  // namespace reins
