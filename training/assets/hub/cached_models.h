// The models in the Hugging Face cache, and what each can serve as.
#pragma once

#include <string>
#include <vector>

namespace reins {

struct CachedModel {
    std::string name;
    std::string kind;  // "policy", "classifier", "adapter" or "other"
    bool has_weights = false;
};

// By name. It reads each one's main revision, or with none its newest, and asks the hub nothing.
std::vector<CachedModel> cached_models();

}  // namespace reins
