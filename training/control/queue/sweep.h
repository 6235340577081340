// --sweep: expands lists of values into one configuration for each combination.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

inline constexpr size_t kMaxSweptRuns = 100;

struct SweptRun {
    std::string values;  // "lr=0.001-seed=2"; empty if nothing is swept
    Json config;         // its name ends in those values
};

// Each sweep is "KEY=[V1,V2]", and the last one's values change fastest. `assignments` are those of --set,
// which `base` has already. Throws InputError with the problems of all sweeps.
std::vector<SweptRun> expand_sweeps(const Json& base, const std::vector<std::string>& sweeps,
                                    const std::vector<std::string>& assignments);

}  // namespace reins
