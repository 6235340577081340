#include "formats/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "formats/text/unicode_versions.h"
#include "formats/text/utf8.h"

namespace reins {
namespace {

// `ranges` is sorted.
template <class Range>
const Range* range_with(std::span<const Range> ranges, char32_t character) {
    const auto found = std::partition_point(ranges.begin(), ranges.end(),
                                            [&](const Range& range) { return range.last < character; });
    return found != ranges.end() && found->first <= character ? &*found : nullptr;
}

bool is_among(std::span<const CodeRange> ranges, char32_t character) {
    return range_with(ranges, character) != nullptr;
}

const utf8proc_property_t& properties_of(char32_t character) {
    return *utf8proc_get_property(static_cast<utf8proc_int32_t>(character));
}

bool has_category(char32_t character, int first, int last) {
    const int category = properties_of(character).category;
    return first <= category && category <= last;
}

int combining_class(char32_t character) {
    const int known = properties_of(character).combining_class;
    return known == 0 || is_among(kNotYetNormalized, character) ? 0 : known;
}

std::optional<char32_t> composed(char32_t base, char32_t next) {
    // Nothing below the first accent joins what precedes it. utf8proc takes U+11A7 for a Hangul final.
    if (next < 0x300 || next == 0x11A7) return std::nullopt;
    std::array pair = {static_cast<utf8proc_int32_t>(base), static_cast<utf8proc_int32_t>(next)};
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    if (utf8proc_normalize_utf32(pair.data(), 2, options) != 1 || is_among(kNotYetNormalized, pair[0]))
        return std::nullopt;
    return pair[0];
}

// A character of the same class and UTF-8 length that every PCRE2 classifies rightly.
char32_t stand_in(char32_t character) {
    if (character == 0x180E) return 0x200B;  // no longer a space, but still one to PCRE2
    if (is_among(kNewLetters, character)) return character < 0x10000 ? 0x4E00 : 0x20000;
    if (is_among(kNewNumbers, character)) return 0x104A0;
    return character;
}

}  // namespace

bool is_whitespace(char32_t character) {
    return (character >= '\t' && character <= '\r') || character == 0x85 ||
           has_category(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_control(char32_t character) {
    return has_category(character, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) &&
           !is_among(kNotYetControl, character);
}

bool is_punctuation(char32_t character) {
    if (!has_category(character, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO)) {
        return is_among(kFormerPunctuation, character);
    }
    return !is_among(kNotYetPunctuation, character);
}

bool is_nonspacing_mark(char32_t character) {
    if (properties_of(character).category != UTF8PROC_CATEGORY_MN) return is_among(kFormerMarks, character);
    return !is_among(kNotYetMarks, character);
}

bool is_numeral(char32_t character) {
    return has_category(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO) ||
           is_among(kNewNumbers, character) || is_among(kNewestNumbers, character);
}

bool is_word_character(char32_t character) {
    return has_category(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           properties_of(character).category == UTF8PROC_CATEGORY_PC || character == 0x200C ||
           character == 0x200D;
}

std::u32string to_lowercase(std::u32string_view text) {
    std::u32string lower;
    for (const char32_t character : text) {
        if (character == 0x130) {
            lower += U"i\u0307";  // the only capital whose small form is two characters
        } else if (const auto* capitals = range_with<CaseRange>(kNewCapitals, character)) {
            lower += static_cast<char32_t>(capitals->small + (character - capitals->first));
        } else {
            lower += static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
        }
    }
    return lower;
}

std::u32string to_nfd(std::u32string_view text) {
    std::u32string parts;
    for (const char32_t character : text) {
        if (character < 0x80 || is_among(kNotYetNormalized, character)) {
            parts += character;
            continue;
        }
        std::array<utf8proc_int32_t, 8> buffer{};  // no canonical decomposition is longer than four
        const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character), buffer.data(),
                                                   buffer.size(), UTF8PROC_DECOMPOSE, nullptr);
        for (int index = 0; index < count; ++index) parts += static_cast<char32_t>(buffer[index]);
    }
    // utf8proc's own ordering of marks is quadratic in the length of a run.
    const auto is_base = [](char32_t character) { return combining_class(character) == 0; };
    for (auto end = parts.begin(); end != parts.end();) {
        const auto begin = std::find_if_not(end, parts.end(), is_base);
        end = std::find_if(begin, parts.end(), is_base);
        std::stable_sort(begin, end,
                         [](char32_t a, char32_t b) { return combining_class(a) < combining_class(b); });
    }
    return parts;
}

std::u32string to_nfc(std::u32string_view text) {
    std::u32string result;
    size_t base = 0;  // the place of the last character that is no mark
    for (const char32_t character : to_nfd(text)) {
        const int rank = combining_class(character);
        // A mark in between keeps two characters apart unless its class is lower.
        const bool reaches =
            !result.empty() && (base + 1 == result.size() || combining_class(result.back()) < rank);
        if (const auto joined = reaches ? composed(result[base], character) : std::nullopt) {
            result[base] = *joined;
            continue;
        }
        if (rank == 0) base = result.size();
        result += character;
    }
    return result;
}

std::vector<std::string_view> find_words(const Regex& pattern, std::string_view text) {
    std::string seen;
    for (size_t at = 0; at < text.size();) append_character(seen, stand_in(next_character(text, at)));
    std::vector<std::string_view> words = pattern.find_all(seen);
    for (std::string_view& word : words) word = text.substr(word.data() - seen.data(), word.size());
    return words;
}

}  // namespace reins
