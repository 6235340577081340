// The names of fields that have a meaning of their own, in whichever letter case.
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

std::string lower_case(std::string_view text);  // of ASCII letters

// Whether a field of this name, in any case, holds text even where that is all digits.
bool is_text_field(std::string_view name);
// Those, and the others that Reins looks for.
bool is_usual_field(std::string_view name);

// Whether a usual name among them has capitals, and all stay different without theirs.
bool need_lower_case(const std::vector<std::string>& names);

}  // namespace reins
