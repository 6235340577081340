// A PCRE2 pattern with capture groups, for extracting answers and scores from a model's output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/text/regex.h"

namespace reins {

// The text must be valid UTF-8. A search that backtracks past PCRE2's limit finds no further matches.
class Captures {
public:
    // The full match and then each group, as views into the text. An unmatched group is empty.
    using Match = std::vector<std::string_view>;

    // Throws InputError, naming the position in the pattern.
    explicit Captures(const std::string& pattern, std::chrono::milliseconds time_limit = {})
        : regex_(pattern, time_limit) {}

    size_t groups() const { return regex_.groups(); }
    std::vector<Match> all(std::string_view text) const { return search(text, text.size() + 1); }
    // Empty if there is no match.
    Match first(std::string_view text) const;
    bool found_in(std::string_view text) const { return !first(text).empty(); }
    // In `replacement`, $1 to $9 refer to the groups.
    std::string replace(std::string_view text, std::string_view replacement) const;

private:
    std::vector<Match> search(std::string_view text, size_t max_matches) const;

    Regex regex_;
};

}  // namespace reins
