#include "analysis/index/folded_text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/text/utf8.h"

namespace reins::index {
namespace {

constexpr char32_t kJoiner = 0x200D;

bool is_ascii(char byte) {
    return static_cast<unsigned char>(byte) < 0x80;
}

// Scripts split per character: Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese and Korean.
bool is_unspaced_script(char32_t character) {
    constexpr std::array<std::pair<char32_t, char32_t>, 7> ranges = {{{0x0E00, 0x109F},
                                                                      {0x1780, 0x17FF},
                                                                      {0x2E80, 0x9FFF},
                                                                      {0xAC00, 0xD7AF},
                                                                      {0xF900, 0xFAFF},
                                                                      {0xFF66, 0xFF9F},
                                                                      {0x20000, 0x3FFFF}}};
    return std::ranges::any_of(
        ranges, [&](const auto& range) { return character >= range.first && character <= range.second; });
}

bool modifies_emoji(char32_t character) {
    return character == kJoiner || character == 0x20E3 || (character >= 0xFE00 && character <= 0xFE0F) ||
           (character >= 0x1F3FB && character <= 0x1F3FF);
}

bool is_in_word(char32_t character) {
    if (character < 0x80)
        return (character >= 'a' && character <= 'z') || (character >= '0' && character <= '9');
    const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(character));
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL &&
           !is_unspaced_script(character) && !modifies_emoji(character);
}

bool splits_a_word(std::string_view text, size_t at) {
    size_t before = at;
    return at > 0 && at < text.size() && is_in_word(previous_character(text, before)) &&
           is_in_word(next_character(text, at));
}

size_t find_bytes(std::string_view text, std::string_view needle, size_t from) {
    const void* found = ::memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
    return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

}  // namespace

std::string folded(std::string_view text) {
    constexpr char32_t final_sigma = 0x3C2;
    std::string lower;
    lower.reserve(text.size());
    for (size_t at = 0; at < text.size();) {
        size_t end = at;
        while (end < text.size() && is_ascii(text[end])) ++end;
        lower.append(text.substr(at, end - at));
        at = end;
        if (at == text.size()) break;
        const auto lowered =
            static_cast<char32_t>(utf8proc_tolower(static_cast<int32_t>(next_character(text, at))));
        append_character(lower, lowered == final_sigma ? lowered + 1 : lowered);
    }
    for (char& byte : lower) byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 'a' - 'A') : byte;
    return lower;
}

bool contains_text(std::string_view text, std::string_view needle) {
    return text.size() >= needle.size() && find_bytes(text, needle, 0) != std::string_view::npos;
}

bool contains_phrase(std::string_view text, std::string_view needle) {
    for (size_t at = 0; at + needle.size() <= text.size(); ++at) {
        at = find_bytes(text, needle, at);
        if (at == std::string_view::npos) return false;
        if (!splits_a_word(text, at) && !splits_a_word(text, at + needle.size())) return true;
    }
    return false;
}

std::string for_word_index(std::string_view text) {
    std::string words(text);
    for (size_t at = 0; at < text.size();) {
        const size_t begin = at;
        if (is_ascii(text[at])) {
            ++at;
        } else if (!is_in_word(next_character(text, at))) {
            words.replace(begin, at - begin, at - begin, ' ');
        }
    }
    return words;
}

std::vector<TextUnit> text_units(std::string_view text) {
    std::vector<TextUnit> units;
    char32_t last = 0;
    for (size_t at = 0; at < text.size();) {
        const auto begin = static_cast<uint32_t>(at);
        const char32_t character = next_character(text, at);
        const bool in_word = is_in_word(character);
        const bool follows_joiner = std::exchange(last, character) == kJoiner;
        if (character == ' ' || character == '\t' || character == '\r') continue;
        const bool touches = !units.empty() && units.back().end == begin;
        if (touches && units.back().is_word == in_word &&
            (in_word || follows_joiner || modifies_emoji(character))) {
            units.back().end = static_cast<uint32_t>(at);
        } else {
            units.push_back({begin, static_cast<uint32_t>(at), in_word});
        }
    }
    return units;
}

}  // namespace reins::index
