// Parses one answer to a math problem into text, LaTeX and a number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reins {

struct MathAnswer {
    std::string
        text;  // for display: without markup; for a number, also without units and thousands separators
    std::string latex;   // for math-verify, without $ around it
    std::string number;  // as LaTeX, if the answer is a number with at most a unit; otherwise empty
    bool is_boxed = false;
};

// `written` is the answer and nothing else, in valid UTF-8.
MathAnswer read_answer(std::string_view written);

// The number that a phrase starts with, if a word follows it, as in "18 dollars for 9 eggs".
std::optional<MathAnswer> leading_number(std::string_view phrase);
std::optional<MathAnswer> last_number(std::string_view text);

}  // namespace reins
