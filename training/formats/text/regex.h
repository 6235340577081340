// A compiled PCRE2 pattern over UTF-8 text, with Unicode classes.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reins {

// Cheap to copy, and safe to use from several threads.
class Regex {
public:
    // Throws InputError naming the offset in the pattern. PCRE2's own match limit applies per start position,
    // so a user's pattern also needs a `time_limit`.
    explicit Regex(const std::string& pattern, std::chrono::milliseconds time_limit = {});

    size_t groups() const { return groups_; }

    // All non-overlapping matches, including empty ones, as views into `text`. Throws InputError if the
    // search backtracks past PCRE2's limit or takes too long.
    std::vector<std::string_view> find_all(std::string_view text) const;

    // Calls `on_match` with each match, followed by its groups, until it returns false. An unmatched group is
    // empty. Returns why the search failed, or "".
    std::string scan(std::string_view text,
                     const std::function<bool(std::span<const std::string_view>)>& on_match) const;

private:
    std::shared_ptr<void> code_;
    uint32_t groups_ = 0;
    std::chrono::milliseconds time_limit_;
};

}  // namespace reins
