#include "formats/tokenizers/token_pattern.h"

#include "base/problem.h"
#include "formats/text/unicode.h"

namespace reins {

TokenPattern::TokenPattern(const StageSpec& spec) {
    if (spec.contains("String")) {
        literal_ = spec["String"].get<std::string>();
        if (literal_.empty()) throw UnsupportedTokenizer("an empty pattern");
        return;
    }
    const auto pattern = spec.at("Regex").get<std::string>();
    try {
        regex_.emplace("(?m)" + pattern);  // in `tokenizers`, ^ and $ match at every line
    } catch (const InputError&) {
        throw UnsupportedTokenizer("the pattern " + pattern);
    }
}

std::vector<std::string_view> TokenPattern::find_all(std::string_view text) const {
    if (regex_) return find_words(*regex_, text);
    std::vector<std::string_view> found;
    for (size_t at = text.find(literal_); at != std::string_view::npos;
         at = text.find(literal_, at + literal_.size()))
        found.push_back(text.substr(at, literal_.size()));
    return found;
}

std::string TokenPattern::replace_all(std::string_view text, std::string_view with) const {
    std::string result;
    const char* consumed = text.data();
    for (const std::string_view match : find_all(text)) {
        result.append(consumed, match.data()).append(with);
        consumed = match.data() + match.size();
    }
    return result.append(consumed, text.data() + text.size());
}

}  // namespace reins
