#include "rewards/servers/judge_verdict.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text/utf8.h"

namespace reins {
namespace {

constexpr const char* kQuoted = "the judge's score also appears in the response, and may be a quotation";

std::optional<double> parse_score_number(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n+"), text.size()));
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// The formats of a score, the most explicit first.
std::vector<Captures> score_formats() {
    // Not the start of a range, a choice or a decimal comma.
    const std::string number =
        R"(([-+]?(?:[0-9]++(?:\.[0-9]++)?+|\.[0-9]++))(?![,\w][0-9]|\pL| ?(?:-|–|to|or) ?[0-9]))";
    const std::string label = R"((?:score|rating|grade)(?: ?\([^()\n]{1,30}\))?[*"' ]{0,3})"
                              R"((?:(?::|=|>|\bis\b:?)[\s*"'\[]{0,20}+|\bof [*]{0,2}))";
    const std::string alone = R"([\s*]*+)" + number + R"([ *.\r]*+)";
    // As in "the maximum score is 10" and "it does not deserve a score of 10".
    const std::string in_passing =
        R"(\b(?:not|never|m(?:ax|in)(?:imum)?|highest|lowest|asks?|says|claims|demands|requests|wants)\b)"
        R"([^.,;\n]{0,60}+(*SKIP)(*FAIL))";
    return {Captures(R"(\[\[ ?)" + number + R"((?: ?/ ?[0-9]+)? ?\]\])"),
            Captures(R"((?i)\b(?:final|overall|total)[ _])" + label + number),
            Captures(R"((?im)(?:^[#* ]{0,8}|["<]))" + label + number),
            Captures("(?i)" + in_passing + R"(|\b)" + label + number),
            Captures(R"((?<![\w/.,-]))" + number +
                     R"(\*{0,2}(?: ?/ ?| out of )(?:5|10|20|100)\b(?!/|\.[1-9]| of\b))"),
            Captures(R"((?|\A)" + alone + R"((?:\n|\z)|(?<=\S)[ \r]{0,9}+\n)" + alone + R"(\s*+\z))")};
}

// How many of the first score_formats() label the number as a score, in words or with brackets.
constexpr size_t kLabelledFormats = 4;

Score score_by_default_formats(std::string_view verdict, const std::string& judged) {
    static const std::vector<Captures> formats = score_formats();
    if (const std::optional<double> alone = parse_score_number(verdict); alone && std::isfinite(*alone))
        return {.value = *alone};
    std::optional<Score> found;
    std::set<std::optional<double>> claimed;  // scores that the policy gave itself
    for (size_t kind = 0; kind < kLabelledFormats; ++kind) {
        for (const Captures::Match& match : formats[kind].all(judged))
            claimed.insert(parse_score_number(match[1]));
    }
    bool has_quotes = false;
    std::string_view last;  // the score that ends latest in the reply
    for (size_t kind = 0; kind < formats.size(); ++kind) {
        if (kind >= kLabelledFormats) {
            for (const Captures::Match& match : formats[kind].all(judged))
                claimed.insert(parse_score_number(match[1]));
        }
        std::set<std::optional<double>> scores;
        for (const Captures::Match& match : formats[kind].all(verdict)) {
            if (last.empty() || match[1].end() > last.end()) last = match[1];
            const bool is_quoted = claimed.contains(parse_score_number(match[1]));
            has_quotes = has_quotes || is_quoted;
            if (!is_quoted) scores.insert(parse_score_number(match[1]));
        }
        if (!scores.empty()) {
            found = scores.size() == 1 && *scores.begin()
                        ? Score{.value = scores.begin()->value_or(NAN)}
                        : Score::failed("the judge's reply has several different scores");
            if (!has_quotes) return *found;
            break;
        }
    }
    // If the reply quotes a score, only the score that it ends with is certainly the judge's own.
    if (has_quotes)
        return found && parse_score_number(last) == found->value ? *found : Score::failed(kQuoted);
    return Score::failed("no score was found in the judge's reply");
}

Score score_by_pattern(const Captures& pattern, std::string_view verdict, const std::string& judged) {
    const size_t group = pattern.groups() > 0 ? 1 : 0;
    const std::vector<Captures::Match> matches = pattern.all(verdict);
    if (matches.empty()) return Score::failed("score_pattern does not match the judge's reply");
    const std::optional<double> score = parse_score_number(matches.back()[group]);
    if (!score) return Score::failed("what score_pattern matched is not a number");
    const auto has_same_score = [&](const Captures::Match& match) {
        return parse_score_number(match[group]) == score;
    };
    // A pattern for a bare number matches in most responses. If the reply has no other number, that number is
    // the verdict.
    const bool is_plain =
        parse_score_number(matches.back()[0]) && std::ranges::all_of(matches, has_same_score);
    return is_plain || std::ranges::none_of(pattern.all(judged), has_same_score) ? Score{.value = *score}
                                                                                 : Score::failed(kQuoted);
}

std::string_view after_thinking(std::string_view reply) {
    if (const size_t end = reply.rfind("</think>"); end != std::string::npos) reply.remove_prefix(end + 8);
    return reply.substr(0, reply.find("<think>"));
}

}  // namespace

Score read_verdict(std::string_view reply, const std::string& judged,
                   const std::optional<Captures>& pattern) {
    const std::string_view verdict = after_thinking(reply);
    const std::string valid = repair_utf8(judged);
    return pattern ? score_by_pattern(*pattern, verdict, valid) : score_by_default_formats(verdict, valid);
}

}  // namespace reins
