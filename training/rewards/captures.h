// A PCRE2 pattern whose groups can be read, for taking answers and scores out of what a model wrote.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/text/regex.h"

namespace reins {

// The text must be valid UTF-8. A search that backtracks past PCRE2's limit finds nothing more.
class Captures {
public:
    // The whole match and then each group, as views into the text. A group that took no part is empty.
    using Match = std::vector<std::string_view>;

    // Throws InputError, naming the place in the pattern.
    explicit Captures(const std::string& pattern, std::chrono::milliseconds time_limit = {})
        : regex_(pattern, time_limit) {}

    size_t groups() const { return regex_.groups(); }
    std::vector<Match> all(std::string_view text) const { return search(text, text.size() + 1); }
    // Empty if there is none.
    Match first(std::string_view text) const;
    bool found_in(std::string_view text) const { return !first(text).empty(); }
    // In `with`, $1 to $9 stand for the groups.
    std::string replace(std::string_view text, std::string_view with) const;

private:
    std::vector<Match> search(std::string_view text, size_t most) const;

    Regex regex_;
};

}  // namespace reins
