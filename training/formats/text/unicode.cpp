#include "formats/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/text/utf8.h"
#include "formats/text/unicode_versions.h"

namespace reins {
namespace {

// `ranges` is sorted.
template <class Range>
const Range* range_with(std::span<const Range> ranges, char32_t character) {
    const auto found = std::partition_point(ranges.begin(), ranges.end(),
                                            [&](const Range& range) { return range.last < character; });
    return found != ranges.end() && found->first <= character ? &*found : nullptr;
}

bool in_code_ranges(std::span<const CodeRange> ranges, char32_t character) {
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
    return known == 0 || in_code_ranges(kNotYetNormalized, character) ? 0 : known;
}

std::optional<char32_t> composed(char32_t base, char32_t next) {
    // Nothing below U+0300 composes with a preceding character. utf8proc mistakes U+11A7 for a Hangul final.
    if (next < 0x300 || next == 0x11A7) return std::nullopt;
    std::array pair = {static_cast<utf8proc_int32_t>(base), static_cast<utf8proc_int32_t>(next)};
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    if (utf8proc_normalize_utf32(pair.data(), 2, options) != 1 || in_code_ranges(kNotYetNormalized, pair[0]))
        return std::nullopt;
    return pair[0];
}

// A substitute with the same class and UTF-8 length, which every PCRE2 version classifies correctly.
char32_t pcre2_substitute(char32_t character) {
    if (character == 0x180E) return 0x200B;  // no longer a space, but PCRE2 still treats it as one
    if (in_code_ranges(kNewLetters, character)) return character < 0x10000 ? 0x4E00 : 0x20000;
    if (in_code_ranges(kNewNumbers, character)) return 0x104A0;
    return character;
}

}  // namespace

bool is_whitespace(char32_t character) {
    return (character >= '\t' && character <= '\r') || character == 0x85 ||
           has_category(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_control(char32_t character) {
    return has_category(character, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) &&
           !in_code_ranges(kNotYetControl, character);
}

bool is_punctuation(char32_t character) {
    if (!has_category(character, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO)) {
        return in_code_ranges(kFormerPunctuation, character);
    }
    return !in_code_ranges(kNotYetPunctuation, character);
}

bool is_nonspacing_mark(char32_t character) {
    if (properties_of(character).category != UTF8PROC_CATEGORY_MN)
        return in_code_ranges(kFormerMarks, character);
    return !in_code_ranges(kNotYetMarks, character);
}

bool is_numeral(char32_t character) {
    return has_category(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO) ||
           in_code_ranges(kNewNumbers, character) || in_code_ranges(kNewestNumbers, character);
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
            lower += U"i\u0307";  // the only capital whose lower case is two characters
        } else if (const auto* capitals = range_with<CaseRange>(kNewCapitals, character)) {
            lower += static_cast<char32_t>(capitals->lower_first + (character - capitals->first));
        } else {
            lower += static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
        }
    }
    return lower;
}

std::u32string to_nfd(std::u32string_view text) {
    std::u32string parts;
    for (const char32_t character : text) {
        if (character < 0x80 || in_code_ranges(kNotYetNormalized, character)) {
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
    size_t base = 0;  // the index of the last character that is not a combining mark
    for (const char32_t character : to_nfd(text)) {
        const int rank = combining_class(character);
        // A combining mark in between blocks composition unless its class is lower.
        const bool can_compose =
            !result.empty() && (base + 1 == result.size() || combining_class(result.back()) < rank);
        if (const auto joined = can_compose ? composed(result[base], character) : std::nullopt) {
            result[base] = *joined;
            continue;
        }
        if (rank == 0) base = result.size();
        result += character;
    }
    return result;
}

std::vector<std::string_view> find_words(const Regex& pattern, std::string_view text) {
    std::string substituted;
    for (size_t at = 0; at < text.size();)
        append_character(substituted, pcre2_substitute(next_character(text, at)));
    std::vector<std::string_view> words = pattern.find_all(substituted);
    for (std::string_view& word : words) word = text.substr(word.data() - substituted.data(), word.size());
    return words;
}

}  // namespace reins
