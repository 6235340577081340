// Converts the configurations of TRL, trlX, Accelerate and DeepSpeed into one for Reins.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// What was left out, changed or assumed, or is still to be added.
struct ImportNote {
    std::string key;  // the other trainer's; for what is still to be added, the setting of Reins
    std::string message;
};

struct Imported {
    Json config;
    std::string source;  // such as "TRL's GRPOConfig, Accelerate"
    std::vector<ImportNote> notes;
};

// Later files win, and the assignments of --set come last. Throws InputError with every problem.
Imported import_config(const std::vector<std::string>& files, const std::vector<std::string>& assignments);

}  // namespace reins
