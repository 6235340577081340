// Describes the file that one rank wrote for a checkpoint.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

struct CheckpointShard {
    std::string file;
    int64_t bytes = 0;
    std::string sha256;
    // These two are the same on every rank.
    std::map<std::string, std::vector<int64_t>> shapes;  // of the trained weights
    Json state;                                          // everything that a resume needs besides tensors
};

}  // namespace reins
