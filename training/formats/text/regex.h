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
    // Throws InputError, naming the place in the pattern.
    // PCRE2's own limit counts for each starting place, so a user's pattern also needs a `time_limit`.
    explicit Regex(const std::string& pattern, std::chrono::milliseconds time_limit = {});

    size_t groups() const { return groups_; }

    // Every match that does not overlap an earlier one, as views into `text`. Empty matches count. Throws
    // InputError if the search backtracks past PCRE2's limit or takes too long.
    std::vector<std::string_view> find_all(std::string_view text) const;

    // Hands `take` each such match, followed by its groups, until it returns false. A group that took no part
    // is empty. Returns why the search was given up, or "".
    std::string scan(std::string_view text,
                     const std::function<bool(std::span<const std::string_view>)>& take) const;

private:
    std::shared_ptr<void> code_;
    uint32_t groups_ = 0;
    std::chrono::milliseconds time_limit_;
};

}  // namespace reins
