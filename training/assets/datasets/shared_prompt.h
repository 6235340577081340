// Finds the prompt of a pair that gives none: the start that its two texts or chats share.
#pragma once

#include <array>

#include "base/json/json.h"

namespace reins {

struct SplitPair {
    Json prompt;  // may be empty
    std::array<Json, 2> responses;
};

// Takes two texts, or two normalized chats. A text is not split inside a word, and a chat only before a
// message of the assistant.
SplitPair split_shared_prompt(const Json& chosen, const Json& rejected);

}  // namespace reins
