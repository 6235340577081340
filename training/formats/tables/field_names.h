// Recognizes the field names that have a meaning to Reins, in any letter case.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace reins {

inline constexpr std::array<std::string_view, 6> kPromptFields = {"prompt", "messages", "conversations",
                                                                  "text",   "query",    "question"};
inline constexpr std::array<std::string_view, 4> kCompletionFields = {"completion", "output", "response",
                                                                      "answer"};

std::string lower_case(std::string_view text);  // ASCII letters only

// Whether a field of this name is read as a string even if its values are all digits.
bool is_text_field(std::string_view name);
// Text fields, and the other fields that Reins looks for.
bool is_known_field(std::string_view name);

// Whether a known field name has capitals, and all names stay distinct in lower case.
bool needs_lower_case(const std::vector<std::string>& names);

}  // namespace reins
