// One prompt's visits, and the class that they put it in.
#pragma once

#include <span>

#include "schema/replies/ledger_replies.h"

namespace reins::index {

// Adds a sample to the history. Steps must ascend.
void add_to_history(std::vector<Visit>& history, int step, double value, bool is_solved);
// Visits taken together. The step is the last one's.
Visit merged_visits(std::span<const Visit> visits);
std::vector<Visit> binned_history(std::span<const Visit> history, int64_t bins);

// The manual's "Follow each prompt" defines the classes.
PromptClass classify_prompt(std::span<const Visit> history);

}  // namespace reins::index
