// Lists the models in the Hugging Face cache, and the role that each can have.
#pragma once

#include <string>
#include <vector>

namespace reins {

struct CachedModel {
    std::string name;
    std::string kind;  // "policy", "classifier", "adapter" or "other"
    bool has_weights = false;
};

// Sorted by name. Reads each model's main revision, or else its newest, and makes no request to the hub.
std::vector<CachedModel> cached_models();

}  // namespace reins
