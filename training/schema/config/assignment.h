// One --set, read but not applied. config_file.h applies it.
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

// Throws InputError unless it is "KEY=VALUE".
Assignment parse_assignment(const std::string& assignment);

struct SweptValue {
    std::string text;  // as --set takes it
    Json value;
};

// Of "[V1,V2]", also after a shell has stripped the quotes from its texts. Empty if it is no such list.
std::optional<std::vector<SweptValue>> parse_swept_list(const std::string& list);

}  // namespace reins
