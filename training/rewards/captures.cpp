#include "rewards/captures.h"

namespace reins {

std::vector<Captures::Match> Captures::search(std::string_view text, size_t max_matches) const {
    std::vector<Match> found;
    regex_.scan(text, [&](std::span<const std::string_view> match) {
        found.emplace_back(match.begin(), match.end());
        return found.size() < max_matches;
    });
    return found;
}

Captures::Match Captures::first(std::string_view text) const {
    std::vector<Match> found = search(text, 1);
    return found.empty() ? Match() : std::move(found.front());
}

std::string Captures::replace(std::string_view text, std::string_view replacement) const {
    std::string result;
    const char* copied = text.data();
    for (const Match& match : all(text)) {
        result.append(copied, match[0].data());
        copied = match[0].data() + match[0].size();
        for (size_t i = 0; i < replacement.size(); ++i)
            result += replacement[i] == '$' ? match.at(replacement.at(++i) - '0') : replacement.substr(i, 1);
    }
    return result.append(copied, text.data() + text.size());
}

}  // namespace reins
