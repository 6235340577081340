// A compiled PCRE2 pattern over UTF-8 text, with Unicode classes.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace reins {

// Cheap to copy, and safe to use from several threads.
class Regex {
public:
    // Throws InputError, naming the place in the pattern.
    explicit Regex(const std::string& pattern);

    // Every match that does not overlap an earlier one, as views into `text`. Empty matches count.
    std::vector<std::string_view> find_all(std::string_view text) const;

private:
    std::shared_ptr<void> code_;
};

}  // namespace reins
