// Converts the configurations of TRL, trlX, Accelerate and DeepSpeed into one for Reins.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// Reports a key that was skipped, changed or assumed, or a setting that the user must still add.
struct ImportNote {
    std::string key;  // the other trainer's key, or the Reins setting that is still to be added
    std::string message;
};

struct Imported {
    Json config;
    std::string source;  // such as "TRL's GRPOConfig, Accelerate"
    std::vector<ImportNote> notes;
};

// Later files override earlier ones, and --set overrides all. Throws InputError listing every problem.
Imported import_config(const std::vector<std::string>& files, const std::vector<std::string>& assignments);

}  // namespace reins
