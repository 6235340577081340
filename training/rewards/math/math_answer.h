// One answer to a math problem, as it was written and as the number that it states.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reins {

struct MathAnswer {
    std::string text;  // for people: without markup; of a number, also without units and thousands separators
    std::string latex;   // for math-verify, without $ around it
    std::string number;  // as LaTeX, where the answer is a number with at most a unit; else empty
    bool is_boxed = false;
};

// `written` is the answer and nothing else, in valid UTF-8.
MathAnswer read_answer(std::string_view written);

// The number that a phrase opens with, if a word follows it, as in "18 dollars for 9 eggs".
std::optional<MathAnswer> opening_number(std::string_view phrase);
std::optional<MathAnswer> last_number(std::string_view text);

}  // namespace reins
