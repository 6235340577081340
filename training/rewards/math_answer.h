// One answer to a math problem, freed of its notation so that it can be compared.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reins {

struct MathAnswer {
    std::string text;  // without markup; of a number, also without units and thousands separators
    std::optional<long double> number;
    long double scale = 1;  // what a percent sign or "million" after the number stands for
    int decimals = 0;
    bool is_fraction = false;
};

// Takes away Markdown, currency signs and LaTeX's layout, and writes fractions as a/b.
std::string without_markup(std::string_view written);

// `written` is the answer and nothing else, in valid UTF-8.
MathAnswer read_answer(std::string_view written);
// The number that a phrase opens with, if a word follows it, as in "18 dollars for 9 eggs".
std::optional<MathAnswer> opening_number(std::string_view phrase);
std::optional<MathAnswer> last_number(std::string_view text);

bool same_answer(const MathAnswer& a, const MathAnswer& b);

}  // namespace reins
