#include "rewards/math/final_answer.h"

#include <algorithm>

#include "base/text/utf8.h"
#include "rewards/captures.h"

namespace reins {
namespace {

// These bound the work that a degenerate response can cause.
constexpr size_t kMaxAnswerBytes = 1000;
constexpr size_t kMaxAnswerCandidates = 16;

using Found = std::optional<MathAnswer>;

struct Enclosed {
    std::string_view full;
    std::string_view content;
};

// The last candidate counts. Different candidates separated only by an "or" form one answer that lists them.
std::string last_of(const std::vector<Enclosed>& candidates) {
    static const Captures connective(
        R"((?i)^(?:[\W_]|\b(?:or|and|maybe|perhaps|possibly|else|also|text|q?quad|\pL)\b){0,40}+$)");
    std::string listed(candidates.back().content);
    const MathAnswer last = read_answer(listed);
    for (size_t i = candidates.size() - 1; i > 0 && candidates.size() - i < kMaxAnswerCandidates; --i) {
        const Enclosed& before = candidates[i - 1];
        const std::string_view gap(before.full.end(), candidates[i].full.begin());
        if (gap.find('=') != std::string::npos && gap.find_first_of("abcdefghijklmnopqrstuvwxyz") == gap.npos)
            break;
        if (!connective.found_in(gap)) break;
        if (read_answer(before.content).text != last.text)
            listed.insert(0, std::string(before.content) + ", ");
    }
    return listed;
}

Found boxed_answer(std::string_view text) {
    static const Captures opening(R"(\\(?:boxed|fbox) ?\{)");
    const std::vector<Captures::Match> openings = opening.all(text);
    std::vector<Enclosed> boxes;
    for (size_t i = openings.size() - std::min(openings.size(), kMaxAnswerCandidates); i < openings.size();
         ++i) {
        const std::string_view open = openings[i][0];
        if (!boxes.empty() && open.begin() < boxes.back().full.end()) continue;
        const std::string_view rest = std::string_view(open.end(), text.end()).substr(0, kMaxAnswerBytes);
        size_t at = 0;
        for (int depth = 1; at < rest.size(); at += rest[at] == '\\' ? 2 : 1) {
            depth += rest[at] == '{' ? 1 : rest[at] == '}' ? -1 : 0;
            if (depth == 0) break;
        }
        if (at < rest.size() && rest.find_first_not_of(' ') < at)
            boxes.push_back({{open.data(), open.size() + at + 1}, rest.substr(0, at)});
    }
    if (boxes.empty()) return {};
    MathAnswer answer = read_answer(last_of(boxes));
    answer.is_boxed = true;
    return answer;
}

bool is_prose(std::string_view text) {
    static const Captures words(R"((?<![\\\pL])\pL{2,}+,? (?:\S++ )?\pL{2,}+)");
    return words.found_in(text);
}

bool has_digit(std::string_view text) {
    return text.find_first_of("0123456789") != std::string::npos;
}

// The answer that follows "####", "A:" or "the answer is".
Found announced_answer(std::string_view text, bool expects_number) {
    static const Captures announcement(
        R"((?m)(?:(?<!#)(####)(?!#)|^(A):|(?i:\banswer)[* ]{0,3}(?::|=|(?:is|would be|will be|should be)\b:?))"
        R"(|(?i:^[#* ]{0,8}(?:final )?answer\**$)|答案[是为]?[:：]?)(?:\*\*(?=\s))?(?:\s|\\\[|\$\$){0,40}+)"
        R"((?=([^\n]{1,500}+)))");
    static const Captures phrase_end(
        R"(\.(?:\*\*)?\s|。|, (?!or\b|and\b)\pL{2}| (?:because|since)\b|(?<=[\w*$%]) \((?!or\b)\pL{2}|<[/|])");
    const std::vector<Captures::Match> matches = announcement.all(text);
    // GSM8K's "####" is the most explicit marker, so it is tried first.
    for (const bool hashes : {true, false}) {
        size_t tried = 0;
        for (auto match = matches.rbegin(); match != matches.rend() && tried < kMaxAnswerCandidates;
             ++match) {
            if ((*match)[1].empty() == hashes) continue;
            ++tried;
            std::string_view phrase = (*match)[3];
            const bool ends_text =
                std::string_view(phrase.end(), text.end()).find_first_not_of(" \r\n") == std::string::npos;
            // If more text follows, "#### 2. Add them" is a heading and "A: 3 hens lay" starts the solution.
            const bool may_start_solution = !ends_text && (hashes || !(*match)[2].empty());
            if (const Captures::Match end = phrase_end.first(phrase); !end.empty() && !may_start_solution)
                phrase = {phrase.begin(), end[0].begin()};
            const MathAnswer answer = read_answer(phrase);
            if (!answer.number.empty() && !(may_start_solution && is_prose(phrase))) return answer;
            if (may_start_solution || answer.text.empty()) continue;
            if (answer.text.starts_with("not ")) return answer;
            if (Found number = leading_number(phrase); number && (*match)[2].empty()) return number;
            const bool is_hedge = answer.text.find(" or ") != std::string::npos && has_digit(answer.text);
            if (is_hedge || (has_digit(answer.text) ? !is_prose(answer.text) : !expects_number))
                return answer;
        }
    }
    return {};
}

Found marked_answer(std::string_view text, bool expects_number) {
    const Found boxed = boxed_answer(text);
    return boxed ? boxed : announced_answer(text, expects_number);
}

// The line that contains `at`, limited to the length that an answer can have.
std::string line_around(std::string_view text, size_t at) {
    const size_t line_start = text.rfind('\n', at) + 1;
    const size_t start = std::max(line_start, at - std::min(at, kMaxAnswerBytes));
    return repair_utf8(text.substr(start, std::min(text.find('\n', at), at + kMaxAnswerBytes) - start));
}

Found unmarked_number(std::string_view text) {
    static const Captures bold(R"(\*\*([^*]++)\*\*)");
    const size_t digit = text.find_last_of("0123456789");
    if (digit == std::string::npos) return {};
    const std::string line = line_around(text, digit);
    if (const auto matches = bold.all(line); !matches.empty()) {
        if (MathAnswer answer = read_answer(matches.back()[1]); !answer.number.empty()) return answer;
    }
    return last_number(line);
}

Found unmarked_expression(std::string_view text) {
    static const Captures delimited(R"((?|\*\*([^*]++)\*\*|\$([^$]++)\$|\\\((.+?)\\\)))");
    const size_t last = text.find_last_not_of(" \t\r\n$\\]");
    if (last == std::string::npos) return {};
    const std::string line = line_around(text, last);
    const std::vector<Captures::Match> matches = delimited.all(line);
    return read_answer(matches.empty() || !is_prose(line) ? line : matches.back()[1]);
}

// For a reference answer: its last number or, if that is part of a formula, a formula in bold or math
// delimiters.
Found answer_in_prose(std::string_view text) {
    Found number = unmarked_number(text);
    if (!number || !number->number.empty()) return number;
    const Found formula = unmarked_expression(text);
    return formula && !is_prose(formula->text) ? formula : Found();
}

// The text after the reasoning, or the content of the answer tags in that text.
std::string conclusion(std::string_view solution) {
    static const Captures tags(R"((?s)<answer>((?:[^<]++|<(?!/?answer>))*+)(?:</answer>|$))");
    if (const size_t end = solution.rfind("</think>"); end != std::string::npos)
        solution.remove_prefix(end + 8);
    std::string text = repair_utf8(solution);
    std::vector<Enclosed> tagged;
    for (const Captures::Match& match : tags.all(text)) tagged.push_back({match[0], match[1]});
    if (tagged.empty()) return text;
    const auto is_long = [](const Enclosed& tag) { return tag.content.size() > kMaxAnswerBytes; };
    if (std::ranges::any_of(tagged, is_long)) return std::string(tagged.back().content);
    const std::string content = last_of(tagged);
    const MathAnswer answer = read_answer(content);
    const bool is_bare = !answer.number.empty() || !(is_prose(answer.text) || marked_answer(content, false));
    if (!answer.number.empty() && content.find('\\') == std::string::npos) return "#### " + answer.text;
    return is_bare ? "\\boxed{" + content + "}" : content;
}

}  // namespace

std::optional<MathAnswer> final_answer(std::string_view response, bool expects_number) {
    // An unclosed <think> block has no answer, whatever the reasoning had reached.
    if (const size_t opened = response.rfind("<think>");
        opened != std::string::npos && response.find("</think>", opened) == std::string::npos)
        return {};
    const std::string text = conclusion(response);
    if (Found marked = marked_answer(text, expects_number)) return marked;
    if (!expects_number) return unmarked_expression(text);
    const Found number = unmarked_number(text);
    return number && number->number.empty() && is_prose(number->text) ? Found() : number;
}

std::optional<MathAnswer> reference_answer(std::string_view column) {
    const std::string text = conclusion(column);
    for (const bool expects_number : {true, false}) {
        if (Found marked = marked_answer(text, expects_number)) return marked;
    }
    if (text.size() > kMaxAnswerBytes) return answer_in_prose(text);
    const MathAnswer full = read_answer(text);
    // "2 hours and 30 minutes" is an answer as it is, while "She needs 30 minutes." only contains one.
    static const Captures quantities(R"(^[0-9][^=.\n]*+\s*$)");
    if (full.number.empty() && is_prose(full.text) && has_digit(text) && !quantities.found_in(text))
        return answer_in_prose(text);
    return full.text.empty() ? Found() : full;
}

}  // namespace reins
