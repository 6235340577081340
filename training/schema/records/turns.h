// The turns of an episode: the messages after its prompt, and what is known about each.
#pragma once

#include <cstdint>
#include <string>

#include "base/json/json.h"

namespace reins {

// In a record, the messages are `turns`, and the other members are the entries of `turn_stats`.
struct Turn {
    // As TRL's rewards get it: {"role": "assistant", "content", "tool_calls"} or {"role": "tool", "name",
    // "content"}. An OpenRLHF agent's feedback is {"role": "environment", "content"}.
    Json message;
    // Its tokens in the response. The results of one turn's calls share their span.
    int64_t begin = 0;
    int64_t end = 0;
    double seconds = 0;  // that the tool took
    // Empty, "exception", "unknown_tool", "timeout" or "crash". For the policy's turn, "malformed_call".
    std::string failure;
    bool truncated = false;  // the result exceeded environment.max_result_characters
};

}  // namespace reins
