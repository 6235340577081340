#include "formats/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>

#include "base/problem.h"

namespace reins {
namespace {

std::string pcre2_cause(int error) {
    std::array<PCRE2_UCHAR, 256> text{};
    pcre2_get_error_message(error, text.data(), text.size());
    return reinterpret_cast<const char*>(text.data());
}

struct Deadline {
    std::chrono::steady_clock::time_point time;
    uint32_t steps = 0;
};

int check_deadline(pcre2_callout_block* /*block*/, void* state) {
    auto& deadline = *static_cast<Deadline*>(state);
    return ++deadline.steps % 1024 == 0 && std::chrono::steady_clock::now() > deadline.time
               ? PCRE2_ERROR_MATCHLIMIT
               : 0;
}

}  // namespace

Regex::Regex(const std::string& pattern, std::chrono::milliseconds time_limit) : time_limit_(time_limit) {
    int error = 0;
    PCRE2_SIZE error_offset = 0;
    pcre2_code* code = pcre2_compile(
        reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
        PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | (time_limit.count() > 0 ? PCRE2_AUTO_CALLOUT : 0),
        &error, &error_offset, nullptr);
    if (code == nullptr) {
        throw InputError(
            "",
            fmt::format("The pattern {} is invalid at offset {}: {}.", pattern, error_offset,
                        pcre2_cause(error)),
            "Fix it there. To match a character such as ( or * literally, put a backslash before it.");
    }
    code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // where this fails, the interpreter runs
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups_);
}

std::string Regex::scan(std::string_view text,
                        const std::function<bool(std::span<const std::string_view>)>& on_match) const {
    const auto* code = static_cast<const pcre2_code*>(code_.get());
    const auto* subject = reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(groups_ + 1, nullptr), pcre2_match_data_free);
    std::vector<std::string_view> found(groups_ + 1);
    Deadline deadline;
    std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> context(
        nullptr, pcre2_match_context_free);
    if (time_limit_.count() > 0) {
        deadline.time = std::chrono::steady_clock::now() + time_limit_;
        context.reset(pcre2_match_context_create(nullptr));
        pcre2_set_callout(context.get(), check_deadline, &deadline);
    }
    size_t from = 0;
    uint32_t options = 0;
    while (true) {
        int result = pcre2_match(code, subject, text.size(), from, options, match.get(), context.get());
        if (result == PCRE2_ERROR_JIT_STACKLIMIT) {
            result = pcre2_match(code, subject, text.size(), from, options | PCRE2_NO_JIT, match.get(),
                                 context.get());
        }
        if (result < 0) return result == PCRE2_ERROR_NOMATCH ? "" : pcre2_cause(result);
        const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
        for (size_t i = 0; i < found.size(); ++i) {
            found[i] = bounds[2 * i] == PCRE2_UNSET
                           ? std::string_view()
                           : text.substr(bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]);
        }
        if (!on_match(found)) return "";
        from = bounds[1];
        // Checking the UTF-8 again at every match would be quadratic.
        options = PCRE2_NO_UTF_CHECK | (found[0].empty() ? PCRE2_NOTEMPTY_ATSTART : 0);
    }
}

std::vector<std::string_view> Regex::find_all(std::string_view text) const {
    std::vector<std::string_view> found;
    const std::string failure = scan(text, [&](std::span<const std::string_view> match) {
        found.push_back(match[0]);
        return true;
    });
    if (failure.empty()) return found;
    throw InputError("", fmt::format("A pattern could not be matched: {}.", failure),
                     "Use valid UTF-8, and avoid nested repetition such as (a+)+.");
}

}  // namespace reins
