// The reply of `reins import --json`: another trainer's configuration, converted.
#pragma once

#include <string>
#include <vector>

#include "schema/replies/reply.h"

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
REINS_REPLY(Imported);

}  // namespace reins
