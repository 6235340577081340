// Lists the models in the Hugging Face cache, and the role that each can have.
#pragma once

#include <vector>

#include "schema/replies/picker_replies.h"

namespace reins {

// Sorted by name. Reads each model's main revision, or else its newest, and makes no request to the hub.
std::vector<CachedModel> cached_models();

}  // namespace reins
