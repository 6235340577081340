#include "rewards/math/math_answer.h"

#include <fmt/format.h>

#include <map>

#include "rewards/captures.h"

namespace reins {
namespace {

using Rewrites = std::vector<std::pair<Captures, const char*>>;

std::string rewritten(std::string_view written, const Rewrites& rewrites) {
    std::string text(written);
    for (const auto& [pattern, replacement] : rewrites) text = pattern.replace(text, replacement);
    return text;
}

// Groups: sign, a mixed number's integer part, digits, denominator, exponent (two notations), scale.
std::string number_pattern() {
    return R"((?:(?<![\w)])([-+]))?(?:([0-9]+) (?=[0-9]+/[0-9]))?)"
           R"(((?:[0-9]{1,3}(?:,[0-9]{3})++(?![0-9])|[0-9]++)(?:\.[0-9]++)?|(?<![\w.])\.[0-9]++))"
           R"((?: ?/ ?(-?[0-9]++(?:,[0-9]{3})*+(?:\.[0-9]++)?))?)"
           R"((?:[eE]([-+]?[0-9]{1,3})| ?\* ?10\^\{?(-?[0-9]{1,3})\}?)?)"
           R"((?: ?(%|(?:percent|thousand|million|billion)\b))?)";
}

// A word that makes the number before it a quantity, not a part of a formula or a list.
std::string unit_pattern() {
    return R"((?: ?(?:[kcm]?m|[km]?g|m?[lL]|[sh]|lbs?|oz|ft|in|yd|mi|hrs?|min|sq|mph|st|nd|rd|th)\b|/\p{L}{2})"
           R"(| (?!(?:and|squared|cubed|sqrt|sin|cos|tan|log|plus|minus|over|factorial)\b))"
           R"((?:\p{L}{3}|(?:a|an|of|to|on|at) \p{L})| ?\p{Han}))";
}

MathAnswer number_answer(const Captures::Match& match) {
    static const std::map<std::string_view, std::string> scales = {{"", ""},
                                                                   {"%", R"(\%)"},
                                                                   {"percent", R"(\%)"},
                                                                   {"thousand", R"(\cdot 10^{3})"},
                                                                   {"million", R"(\cdot 10^{6})"},
                                                                   {"billion", R"(\cdot 10^{9})"}};
    std::vector<std::string> part(match.begin(), match.end());
    for (std::string& digits : part) std::erase(digits, ',');
    std::string number = part[3];
    if (!part[4].empty()) number = fmt::format(R"(\frac{{{}}}{{{}}})", number, part[4]);
    if (!part[2].empty()) number = fmt::format("({}+{})", part[2], number);
    if (const std::string exponent = part[5] + part[6]; !exponent.empty())
        number += fmt::format(R"(\cdot 10^{{{}}})", exponent);
    number = part[1] + number + scales.at(match[7]);
    return {part[0], number, number};
}

// The result of a calculation such as "9 * 2 = 18". An equation with a variable is returned unchanged.
std::string calculation_result(const std::string& text) {
    static const Captures sum(R"(^[^\pL<>!]*(?:=|≈|\\approx) ?(.+)$)");
    const Captures::Match match = sum.first(text);
    return match.empty() ? text : std::string(match[1]);
}

// Strips the markup around the LaTeX, and converts Unicode math symbols to LaTeX.
std::string as_latex(std::string_view written) {
    static const Rewrites rewrites = {
        {Captures("[−–－]"), "-"},
        {Captures(R"(<<[^<>]*+>>|\*\*(?![0-9])|(?<![0-9])\*\*|`|\\?[$€£¥₹]|(?<!\\)\\[()\[\]])"), ""},
        {Captures("π"), R"(\pi )"},
        {Captures(R"((?:√|(?<![\\\pL])sqrt)(?|\(([^()]*+)\)|([0-9]++|\pL)))"), R"(\sqrt{$1})"},
        {Captures("[×·]"), R"(\cdot )"},
        {Captures("°"), R"(^\circ)"},
        {Captures("½"), R"(\frac{1}{2})"},
        {Captures(R"(\s+)"), " "},
        {Captures(R"(^[ :*_"]+|(?<!\\|\\right)[ .,;*_"。]+$)"), ""},
    };
    return rewritten(written, rewrites);
}

// Strips Markdown, currency signs and LaTeX formatting, and writes fractions as a/b.
std::string without_markup(std::string_view written) {
    static const Rewrites rewrites = {
        {Captures("[−–－]"), "-"},
        {Captures(R"(<<[^<>]*+>>|\*\*(?![0-9])|(?<![0-9])\*\*|`|\\?[$€£¥₹])"), ""},
        {Captures(R"((?<!\\)\\[()\[\]!]|\\(?:left|right|displaystyle)\b|\^\{?\\circ\}?|°)"), ""},
        {Captures(R"(\{,\}|(?<=[0-9])(?:\\,|[\x{2009}\x{202F}])(?=[0-9]{3}\b))"), ","},
        {Captures(R"(\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it)|mbox|boxed) ?\{((?:[^{}]++|\{(?1)\})*+)\})"),
         " $1"},
        {Captures(R"((?<!\\)\\[,;: ]|\\q?quad\b|~)"), " "},
        {Captures(R"(\\%)"), "%"},
        {Captures(R"(\\(?:cdot|times)(?![a-z])|[×·])"), "*"},
        {Captures("π"), R"(\pi)"},
        {Captures("√"), R"(\sqrt)"},
        {Captures("½"), " 1/2"},
        {Captures(R"(\\[dtc]?frac ?(?|\{([^{}]*+)\}|([0-9])) ?(?|\{([^{}]*+)\}|([0-9])))"),
         R"(\frac{$1}{$2})"},
        {Captures(R"((?<=[0-9]) ?\\frac\{([0-9]+)\}\{([0-9]+)\})"), " $1/$2"},
        {Captures(R"(\\[dtc]?frac\{((?:[^{}]++|\{(?1)\})*+)\}\{((?1))\})"), "($1)/($2)"},
        {Captures(R"(\((-?[0-9.,]+)\)/)"), "$1/"},
        {Captures(R"(/\((-?[0-9.]+(?:,[0-9]{3})*|\pL)\))"), "/$1"},
        {Captures(R"(\s+)"), " "},
        {Captures(R"(^[ :*_"]+|[ .,;!*_"。]+$)"), ""},
        {Captures("^- "), "-"},
    };
    return rewritten(written, rewrites);
}

}  // namespace

MathAnswer read_answer(std::string_view written) {
    static const Captures quantity("^(?:about |approximately |exactly )?\\K" + number_pattern() + "(?=$|" +
                                   unit_pattern() + R"((?:[^0-9\\+=-]|(?<=\^)[23]|(?<=\^\{)[23])*+$))");
    const std::string text = without_markup(written);
    const std::string value = calculation_result(text);
    const Captures::Match match = quantity.first(value);
    MathAnswer answer = match.empty() ? MathAnswer{.text = text} : number_answer(match);
    // Math-verify would drop "million" as a unit.
    const bool is_scaled = !match.empty() && !match[7].empty() && match[7] != "%";
    answer.latex = is_scaled ? answer.number : as_latex(written);
    return answer;
}

std::optional<MathAnswer> leading_number(std::string_view phrase) {
    static const Captures opening("^" + number_pattern() + "(?=" + unit_pattern() + R"()(?!.*\bor -?[0-9]))");
    const std::string text = without_markup(phrase);
    const Captures::Match match = opening.first(text);
    return match.empty() ? std::nullopt : std::optional(number_answer(match));
}

std::optional<MathAnswer> last_number(std::string_view text) {
    static const Captures number(R"(\pL\^\{?[23]\b(*SKIP)(*FAIL)|)" + number_pattern());
    const std::string plain = without_markup(text);
    const std::vector<Captures::Match> matches = number.all(plain);
    if (matches.empty()) return std::nullopt;
    // 2^18, sqrt(18), 18x and 18+x do not mean 18.
    static const Captures opens_formula(R"((?:\^|sqrt|sin|cos|tan|log|ln)[({]?$)");
    // Nor do n > 18, (0, 18), 3x+y=18 and "not 18".
    static const Captures in_relation(
        R"((?:\b(?:not|never|(?:less|more|greater|fewer) than)|\b[a-z] ?(?:[<>]=?|[≤≥≠]|\\[lgn]eq?)|[(\[{] ?-?[0-9./]++(?:, ?-?[0-9./]++)*,(?= )|)"
        R"((?:[0-9][abnxyz]\b|\b[b-z] ?[-+*^]|[-+] ?[b-z]\b)[-+*/^ 0-9abnxyz()]*+=) ?$)");
    static const Captures unit("^" + unit_pattern());
    static const Captures continues_formula(R"(^(?:[+*^]?[a-z]\b|\\(?:pi|sqrt)))");
    const std::string_view found = matches.back()[0];
    const std::string_view after(found.end(), std::string_view(plain).end());
    const std::string_view before(plain.data(), found.data());
    if (opens_formula.found_in(before) || in_relation.found_in(before) ||
        (continues_formula.found_in(after) && !unit.found_in(after)))
        return read_answer(text);
    return number_answer(matches.back());
}

}  // namespace reins
