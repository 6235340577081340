#include "rewards/captures.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "text/regex.h"

namespace reins {

Captures::Captures(const std::string& pattern) {
    const Regex refuses_bad_patterns(pattern);
    int error = 0;
    PCRE2_SIZE place = 0;
    pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                     PCRE2_UTF | PCRE2_UCP, &error, &place, nullptr);
    code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups_);
}

std::vector<Captures::Match> Captures::search(std::string_view text, size_t most) const {
    const auto* code = static_cast<const pcre2_code*>(code_.get());
    const auto* subject = reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
        pcre2_match_data_create(groups_ + 1, nullptr), pcre2_match_data_free);
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
    std::vector<Match> found;
    uint32_t options = 0;
    for (size_t from = 0; found.size() < most; from = bounds[1]) {
        int set = pcre2_match(code, subject, text.size(), from, options, data.get(), nullptr);
        if (set == PCRE2_ERROR_JIT_STACKLIMIT)
            set = pcre2_match(code, subject, text.size(), from, options | PCRE2_NO_JIT, data.get(), nullptr);
        if (set <= 0) break;
        Match& match = found.emplace_back(groups_ + 1);
        for (size_t i = 0; i < static_cast<size_t>(set); ++i) {
            if (bounds[2 * i] != PCRE2_UNSET)
                match[i] = text.substr(bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]);
        }
        options = PCRE2_NO_UTF_CHECK | (match[0].empty() ? PCRE2_NOTEMPTY_ATSTART : 0);
    }
    return found;
}

Captures::Match Captures::first(std::string_view text) const {
    std::vector<Match> found = search(text, 1);
    return found.empty() ? Match() : std::move(found.front());
}

std::string Captures::replace(std::string_view text, std::string_view with) const {
    std::string result;
    const char* copied = text.data();
    for (const Match& match : all(text)) {
        result.append(copied, match[0].data());
        copied = match[0].data() + match[0].size();
        for (size_t i = 0; i < with.size(); ++i)
            result += with[i] == '$' ? match.at(with.at(++i) - '0') : with.substr(i, 1);
    }
    return result.append(copied, text.data() + text.size());
}

}  // namespace reins
