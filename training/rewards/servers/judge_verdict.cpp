#include "rewards/servers/judge_verdict.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "formats/text/utf8.h"

namespace reins {
namespace {

constexpr const char* kQuoted = "the judge's score also stands in the response, and may be a quotation";

std::optional<double> written_number(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n+"), text.size()));
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// The ways to give a score, the most deliberate first.
std::vector<Captures> score_spellings() {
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

// Those of score_spellings() that say in words or brackets that the number is a score.
constexpr size_t kLabelledSpellings = 4;

Score usual_score(std::string_view verdict, const std::string& judged) {
    static const std::vector<Captures> spellings = score_spellings();
    if (const std::optional<double> alone = written_number(verdict); alone && std::isfinite(*alone))
        return {.value = *alone};
    std::optional<Score> found;
    std::set<std::optional<double>> claimed;  // by the policy, for itself
    for (size_t kind = 0; kind < kLabelledSpellings; ++kind) {
        for (const Captures::Match& match : spellings[kind].all(judged))
            claimed.insert(written_number(match[1]));
    }
    bool has_quotes = false;
    std::string_view last;  // the score that ends latest in the reply
    for (size_t kind = 0; kind < spellings.size(); ++kind) {
        if (kind >= kLabelledSpellings) {
            for (const Captures::Match& match : spellings[kind].all(judged))
                claimed.insert(written_number(match[1]));
        }
        std::set<std::optional<double>> scores;
        for (const Captures::Match& match : spellings[kind].all(verdict)) {
            if (last.empty() || match[1].end() > last.end()) last = match[1];
            const bool is_quoted = claimed.contains(written_number(match[1]));
            has_quotes = has_quotes || is_quoted;
            if (!is_quoted) scores.insert(written_number(match[1]));
        }
        if (!scores.empty()) {
            found = scores.size() == 1 && *scores.begin()
                        ? Score{.value = scores.begin()->value_or(NAN)}
                        : Score::failed("the judge's reply has several different scores");
            if (!has_quotes) return *found;
            break;
        }
    }
    // Beside a quotation, only a score with which the judge ends is its own for certain.
    if (has_quotes) return found && written_number(last) == found->value ? *found : Score::failed(kQuoted);
    return Score::failed("no score was found in the judge's reply");
}

Score patterned_score(const Captures& pattern, std::string_view verdict, const std::string& judged) {
    const size_t group = pattern.groups() > 0 ? 1 : 0;
    const std::vector<Captures::Match> matches = pattern.all(verdict);
    if (matches.empty()) return Score::failed("score_pattern does not match the judge's reply");
    const std::optional<double> score = written_number(matches.back()[group]);
    if (!score) return Score::failed("what score_pattern matched is no number");
    const auto gives_it = [&](const Captures::Match& match) { return written_number(match[group]) == score; };
    // A pattern for a bare number matches in most responses. With no other number in the reply, it is the
    // verdict.
    const bool is_plain = written_number(matches.back()[0]) && std::ranges::all_of(matches, gives_it);
    return is_plain || std::ranges::none_of(pattern.all(judged), gives_it) ? Score{.value = *score}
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
    return pattern ? patterned_score(*pattern, verdict, valid) : usual_score(verdict, valid);
}

}  // namespace reins
