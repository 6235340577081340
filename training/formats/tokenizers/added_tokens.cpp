#include "formats/tokenizers/added_tokens.h"

#include <algorithm>

#include "base/text/utf8.h"
#include "formats/text/unicode.h"

namespace reins {
namespace {

bool touches_word(std::string_view text, size_t begin, size_t end) {
    return (begin > 0 && is_word_character(previous_character(text, begin))) ||
           (end < text.size() && is_word_character(next_character(text, end)));
}

std::string_view without_trailing_whitespace(std::string_view text) {
    for (size_t at = text.size(); at > 0 && is_whitespace(previous_character(text, at));)
        text = text.substr(0, at);
    return text;
}

size_t past_whitespace(std::string_view text, size_t from) {
    for (size_t at = from; at < text.size() && is_whitespace(next_character(text, at));) from = at;
    return from;
}

}  // namespace

void AddedTokens::add(AddedToken token) {
    if (token.content.empty()) return;
    auto& bucket = by_first_byte_[static_cast<unsigned char>(token.content.front())];
    const auto position = std::partition_point(bucket.begin(), bucket.end(), [&](const AddedToken& other) {
        return other.content.size() >= token.content.size();
    });
    bucket.insert(position, std::move(token));
}

const AddedToken* AddedTokens::longest_at(std::string_view rest) const {
    for (const AddedToken& token : by_first_byte_[static_cast<unsigned char>(rest.front())]) {
        if (rest.starts_with(token.content)) return &token;
    }
    return nullptr;
}

void AddedTokens::split(std::string_view text, Tokens& ids,
                        const std::function<void(std::string_view)>& between) const {
    size_t consumed = 0;
    for (size_t at = 0; at < text.size();) {
        const size_t begin = at;
        const AddedToken* token = longest_at(text.substr(at));
        at += token != nullptr ? token->content.size() : 1;
        if (token == nullptr || (token->single_word && touches_word(text, begin, at))) continue;

        std::string_view before = text.substr(consumed, std::max(begin, consumed) - consumed);
        if (token->left_strip) before = without_trailing_whitespace(before);
        if (!before.empty()) between(before);
        ids.push_back(token->id);
        consumed = token->right_strip ? past_whitespace(text, at) : at;
    }
    if (consumed < text.size()) between(text.substr(consumed));
}

}  // namespace reins
