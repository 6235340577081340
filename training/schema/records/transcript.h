// Reads an episode's turns as a conversation: each call with its result, and as text for people and search.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "schema/records/turns.h"

namespace reins {

struct RecordedCall {
    std::string name;                                            // empty for an agent's feedback
    std::vector<std::pair<std::string, std::string>> arguments;  // a string verbatim, anything else as JSON
    const Turn* result = nullptr;                                // null if it was not run, or did not fit

    // "add(a=2, b=3)"
    std::string text() const;
};

// A turn of the policy, and the environment's answers to it. Points into the turns.
struct Exchange {
    const Turn* policy = nullptr;
    std::vector<RecordedCall> calls;
};

std::vector<Exchange> exchanges_of(const std::vector<Turn>& turns);

// A message's content, as text.
std::string turn_content(const Turn& turn);
// What a template's parser has split off the content, such as the text in <think>.
std::string turn_reasoning(const Turn& turn);
// What the policy wrote, including its calls, without any result.
std::string policy_transcript(const std::vector<Turn>& turns);
// A line for each message, with a call as "[add(a=2, b=3) → 5]". Shortens each call and each result to
// `max_bytes`, unless that is 0.
std::string transcript(const std::vector<Turn>& turns, size_t max_bytes = 0);

}  // namespace reins
