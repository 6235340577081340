// One --set, read but not applied. config_file.h applies it.
#pragma once

#include <string>

#include "contract/json.h"

namespace reins {

struct Assignment {
    std::string key;
    std::string table_key;  // "rewards[].file" for "rewards.0.file"
    Json value;             // with absolute paths
};

// Throws InputError unless it is "KEY=VALUE".
Assignment parse_assignment(const std::string& assignment);

}  // namespace reins
