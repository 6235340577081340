// Finds the implicit prompt of a preference pair: the common prefix of its two strings or chats.
#pragma once

#include <array>

#include "base/json/json.h"

namespace reins {

struct SplitPair {
    Json prompt;  // may be empty
    std::array<Json, 2> responses;
};

// Accepts two strings, or two normalized chats. A string is never split inside a word, and a chat is split
// only before an assistant message.
SplitPair split_shared_prompt(const Json& chosen, const Json& rejected);

}  // namespace reins
