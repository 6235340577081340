// The turns of an episode: the messages after its prompt, and what is known about each.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/binary.h"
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
    // The policy finished this turn, but the results did not fit the budget. They were dropped, and the
    // episode ended.
    bool overflowed = false;
};
REINS_BINARY_FIELDS(Turn, message, begin, end, seconds, failure, truncated, overflowed)

// Whether the token limit kept the policy from finishing a turn. As in TRL, dropped results do not count.
bool is_truncated(const std::string& finish, const std::vector<Turn>& turns);

// The record's fields `turns` and `turn_stats`.
Json turn_messages(const std::vector<Turn>& turns);
Json turn_stats(const std::vector<Turn>& turns);
// Reads both fields from a record. Empty if it has no `turns`. Throws Json::exception on a wrong type.
std::vector<Turn> turns_from_record(const Json& record);

}  // namespace reins
