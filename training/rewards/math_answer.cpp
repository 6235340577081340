#include "rewards/math_answer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "rewards/captures.h"

namespace reins {
namespace {

using Rewrites = std::vector<std::pair<Captures, const char*>>;

std::string rewritten(std::string_view written, const Rewrites& rewrites) {
    std::string text(written);
    for (const auto& [pattern, with] : rewrites) text = pattern.replace(text, with);
    return text;
}

// Its groups: sign, a mixed number's whole part, digits, denominator, exponent (two spellings), scale.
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

long double decimal_value(std::string digits) {
    std::erase_if(digits, [](char c) { return c == ',' || c == '+'; });
    long double value = NAN;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
}

MathAnswer number_answer(const Captures::Match& match) {
    static const std::map<std::string_view, long double> scales = {
        {"", 1}, {"%", 0.01L}, {"percent", 0.01L}, {"thousand", 1e3}, {"million", 1e6}, {"billion", 1e9}};
    const std::vector<std::string> part(match.begin(), match.end());
    MathAnswer answer{.text = part[0], .scale = scales.at(match[7]), .is_fraction = !part[4].empty()};
    std::erase(answer.text, ',');
    const std::string exponent = part[5] + part[6];
    long double value = decimal_value(exponent.empty() ? part[3] : part[3] + "e" + exponent);
    if (answer.is_fraction) value /= decimal_value(part[4]);
    if (!part[2].empty()) value += decimal_value(part[2]);
    if (std::isfinite(value)) answer.number = part[1] == "-" ? -value : value;
    if (const size_t point = part[3].find('.'); point != std::string::npos && exponent.empty())
        answer.decimals = static_cast<int>(part[3].size() - point - 1);
    return answer;
}

// Of "x = 5" or "9 * 2 = 18", but not of "x = 1 or x = 2".
std::string right_side(const std::string& text) {
    static const Captures equation(
        R"(^(?:(?!\b(?:or|and)\b|[,;] |[<>!]=|, ?\pL ?=).)*(?:=|≈|\\approx) ?(.+)$)");
    const Captures::Match match = equation.first(text);
    return match.empty() ? text : std::string(match[1]);
}

std::string comparable(const std::string& text) {
    static const Rewrites rewrites = {
        {Captures(R"(^\pL ?=(?!.*=))"), ""},
        {Captures(R"(,? (?:and|or) )"), ","},
        {Captures(R"(\s+|\\(?=[a-z]))"), ""},
        {Captures(R"(sqrt(?|\((\w+)\)|([0-9]+|\pL)))"), "sqrt{$1}"},
        {Captures(R"(([\^_])(?|\{(-?\w+)\}|\((-?\w+)\)|([0-9]+|\pL)))"), "$1{$2}"},
        {Captures(R"(\*(?![0-9]))"), ""},
        {Captures(R"((?<![\w}])\((-?(?:\w|sqrt\{\w+\}|\^\{\w+\})+)\)(?=/))"), "$1"},
        {Captures(R"(^\((\pL)\)$)"), "$1"},
    };
    std::string plain = rewritten(text, rewrites);
    // Case tells variables apart, but not words or a choice's letter.
    if (std::ranges::all_of(plain, [](unsigned char c) { return std::isalpha(c) != 0; }))
        std::ranges::transform(plain, plain.begin(), [](unsigned char c) { return std::tolower(c); });
    return plain;
}

bool same_number(long double a, long double b) {
    if (a == std::floor(a) && b == std::floor(b)) return a == b;
    return std::abs(a - b) <= 1e-14L * std::max(std::abs(a), std::abs(b));
}

bool writes_out(const MathAnswer& decimal, const MathAnswer& fraction) {
    return fraction.is_fraction && decimal.decimals >= 6 && decimal.scale == fraction.scale &&
           std::abs(*decimal.number - *fraction.number) <
               std::min(std::pow(10.0L, -decimal.decimals), 1e-4L * std::abs(*fraction.number));
}

}  // namespace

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

MathAnswer read_answer(std::string_view written) {
    static const Captures quantity("^(?:about |approximately |exactly )?\\K" + number_pattern() + "(?=$|" +
                                   unit_pattern() + R"((?:[^0-9\\]|(?<=\^)[23]|(?<=\^\{)[23])*+$))");
    const std::string text = without_markup(written);
    const std::string value = right_side(text);
    const Captures::Match match = quantity.first(value);
    return match.empty() ? MathAnswer{.text = text} : number_answer(match);
}

std::optional<MathAnswer> opening_number(std::string_view phrase) {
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
    // As in 2^18, sqrt(18), 18x and 18+x, which do not say 18.
    static const Captures opens_formula(R"((?:\^|sqrt|sin|cos|tan|log|ln)[({]?$)");
    static const Captures unit("^" + unit_pattern());
    static const Captures goes_on(R"(^(?:[+*^]?[a-z]\b|\\(?:pi|sqrt)))");
    const std::string_view found = matches.back()[0];
    const std::string_view after(found.end(), std::string_view(plain).end());
    if (opens_formula.found_in({plain.data(), found.data()}) ||
        (goes_on.found_in(after) && !unit.found_in(after)))
        return MathAnswer{.text = plain};
    return number_answer(matches.back());
}

bool same_answer(const MathAnswer& a, const MathAnswer& b) {
    constexpr long double kExactBelow = 1e18;
    if (!a.number || !b.number ||
        (std::abs(*a.number) >= kExactBelow && a.text.size() > 18 && b.text.size() > 18))
        return comparable(a.text) == comparable(b.text);
    // 50% answers both "what share?" and "how many percent?".
    const bool one_is_bare = a.scale == 1 || b.scale == 1;
    return same_number(*a.number * a.scale, *b.number * b.scale) ||
           (one_is_bare && same_number(*a.number, *b.number)) || writes_out(a, b) || writes_out(b, a);
}

}  // namespace reins
