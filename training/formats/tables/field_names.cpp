#include "formats/tables/field_names.h"

#include <algorithm>
#include <set>

namespace reins {

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
    return lower;
}

bool is_text_field(std::string_view name) {
    static const std::set<std::string> others = {
        "instruction", "input",    "output",       "system",          "completion",
        "response",    "chosen",   "rejected",     "chosen_messages", "rejected_messages",
        "answer",      "solution", "ground_truth", "system_prompt"};
    const std::string lower = lower_case(name);
    return others.contains(lower) || std::ranges::count(kPromptFields, lower) > 0;
}

bool is_known_field(std::string_view name) {
    const std::string lower = lower_case(name);
    return is_text_field(lower) || lower == "label" || lower == "margin";
}

bool needs_lower_case(const std::vector<std::string>& names) {
    std::set<std::string> lowered;
    bool is_needed = false;
    for (const std::string& name : names) {
        const std::string lower = lower_case(name);
        if (!lowered.insert(lower).second) return false;
        is_needed = is_needed || (lower != name && is_known_field(lower));
    }
    return is_needed;
}

}  // namespace reins
