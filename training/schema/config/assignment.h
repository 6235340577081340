// One parsed --set argument. config_file.h applies it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

struct Assignment {
    std::string key;
    std::string table_key;  // "rewards[].file" for "rewards.0.file"
    Json value;             // with absolute paths
};

// Throws InputError unless `assignment` has the form "KEY=VALUE".
Assignment parse_assignment(const std::string& assignment);

struct SweptValue {
    std::string text;  // as written for --set
    Json value;
};

// Parses "[V1,V2]", even if a shell has stripped the quotes from its strings. Empty if it is not such a list.
std::optional<std::vector<SweptValue>> parse_swept_list(const std::string& list);

}  // namespace reins
