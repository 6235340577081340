#include "formats/jinja/strings.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text/utf8.h"
#include "formats/jinja/value.h"

namespace reins::jinja {
namespace {

std::string_view first_character(std::string_view text) {
    size_t end = 1;
    while (end < text.size() && continues_character(text[end])) ++end;
    return text.substr(0, end);
}

std::string_view last_character(std::string_view text) {
    size_t begin = text.size() - 1;
    while (begin > 0 && continues_character(text[begin])) --begin;
    return text.substr(begin);
}

utf8proc_category_t category_of(char32_t codepoint) {
    return utf8proc_category(static_cast<utf8proc_int32_t>(codepoint));
}

bool is_stripped(std::string_view character, std::optional<std::string_view> chars) {
    return chars ? find_first(*chars, character) != std::string_view::npos : is_space(character);
}

void check_split(std::optional<std::string_view> separator, size_t parts) {
    if (separator && separator->empty()) throw TemplateError("it splits a string at an empty separator");
    check_size(sizeof(Value), parts);
}

}  // namespace

std::vector<std::string_view> characters(std::string_view text) {
    const MemoryCharge charge(count_characters(text) * sizeof(std::string_view));
    std::vector<std::string_view> all;
    for (; !text.empty(); text.remove_prefix(all.back().size())) all.push_back(first_character(text));
    return all;
}

int64_t count_characters(std::string_view text) {
    return std::ssize(text) - std::ranges::count_if(text, continues_character);
}

char32_t code_point(std::string_view character) {
    size_t at = 0;
    return character.empty() ? kReplacementCharacter : next_character(character, at);
}

bool is_space(std::string_view character) {
    const char32_t codepoint = code_point(character);
    return (codepoint >= '\t' && codepoint <= '\r') || (codepoint >= 0x1C && codepoint <= 0x1F) ||
           codepoint == 0x85 ||
           (category_of(codepoint) >= UTF8PROC_CATEGORY_ZS && category_of(codepoint) <= UTF8PROC_CATEGORY_ZP);
}

bool is_printable(char32_t codepoint) {
    return codepoint == ' ' ||
           (category_of(codepoint) != UTF8PROC_CATEGORY_CN && category_of(codepoint) < UTF8PROC_CATEGORY_ZS);
}

size_t find_first(std::string_view text, std::string_view part) {
    if (part.empty()) return 0;
    if (text.empty()) return std::string_view::npos;
    const auto* found =
        static_cast<const char*>(::memmem(text.data(), text.size(), part.data(), part.size()));
    charge_work(part.size() + (found != nullptr ? found - text.data() : text.size()));
    return found != nullptr ? found - text.data() : std::string_view::npos;
}

size_t find_last(std::string_view text, std::string_view part) {
    for (; text.size() >= part.size(); text.remove_suffix(1)) {
        charge_work(part.size());
        if (text.ends_with(part)) return text.size() - part.size();
    }
    return std::string_view::npos;
}

std::string_view strip_left(std::string_view text, std::optional<std::string_view> chars) {
    while (!text.empty() && is_stripped(first_character(text), chars))
        text.remove_prefix(first_character(text).size());
    return text;
}

std::string_view strip_right(std::string_view text, std::optional<std::string_view> chars) {
    while (!text.empty() && is_stripped(last_character(text), chars))
        text.remove_suffix(last_character(text).size());
    return text;
}

std::vector<std::string_view> split_left(std::string_view text, std::optional<std::string_view> separator,
                                         int64_t max_count) {
    std::vector<std::string_view> parts;
    if (!separator) text = strip_left(text);
    for (; max_count != 0; max_count -= max_count > 0 ? 1 : 0) {
        check_split(separator, parts.size());
        size_t end = separator ? find_first(text, *separator) : 0;
        while (!separator && end < text.size() && !is_space(first_character(text.substr(end))))
            end += first_character(text.substr(end)).size();
        if (end >= text.size()) break;
        parts.push_back(text.substr(0, end));
        text = separator ? text.substr(end + separator->size()) : strip_left(text.substr(end));
    }
    if (separator || !text.empty()) parts.push_back(text);
    return parts;
}

std::vector<std::string_view> split_right(std::string_view text, std::optional<std::string_view> separator,
                                          int64_t max_count) {
    std::vector<std::string_view> parts;
    if (!separator) text = strip_right(text);
    for (; max_count != 0; max_count -= max_count > 0 ? 1 : 0) {
        check_split(separator, parts.size());
        size_t end = separator ? find_last(text, *separator) : text.size();
        while (!separator && end > 0 && !is_space(last_character(text.substr(0, end))))
            end -= last_character(text.substr(0, end)).size();
        if (end == (separator ? std::string_view::npos : 0)) break;
        parts.push_back(text.substr(end + (separator ? separator->size() : 0)));
        text = separator ? text.substr(0, end) : strip_right(text.substr(0, end));
    }
    if (separator || !text.empty()) parts.push_back(text);
    std::ranges::reverse(parts);
    return parts;
}

std::vector<std::string_view> split_lines(std::string_view text) {
    constexpr std::u32string_view breaks = U"\n\r\v\f\x1C\x1D\x1E\x85\u2028\u2029";
    std::vector<std::string_view> lines;
    size_t begin = 0;
    for (size_t at = 0; at < text.size();) {
        const size_t end = at;
        const std::string_view character = first_character(text.substr(at));
        at += text.substr(at).starts_with("\r\n") ? 2 : character.size();
        if (breaks.find(code_point(character)) == std::u32string_view::npos) continue;
        lines.push_back(text.substr(begin, end - begin));
        check_size(sizeof(Value), lines.size());
        begin = at;
    }
    if (begin < text.size()) lines.push_back(text.substr(begin));
    return lines;
}

std::string replaced(std::string_view text, std::string_view old, std::string_view with, int64_t max_count) {
    std::string result;
    for (size_t found = find_first(text, old); max_count != 0 && found != std::string_view::npos;
         max_count -= max_count > 0 ? 1 : 0) {
        append_checked(result, text.substr(0, found));
        append_checked(result, with);
        text.remove_prefix(found + old.size());
        if (text.empty()) break;
        // An empty string matches between all characters.
        found = old.empty() ? first_character(text).size() : find_first(text, old);
    }
    return result.append(text);
}

bool is_cased(std::string_view character) {
    const auto category = category_of(code_point(character));
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

std::string lower_case(std::string_view text) {
    std::string lower;
    for (bool in_word = false; !text.empty();) {
        const std::string_view character = first_character(text);
        text.remove_prefix(character.size());
        if (character == "İ") {
            lower += "i\u0307";
        } else if (character == "Σ" && in_word && !is_cased(first_character(text))) {
            lower += "ς";
        } else {
            append_character(lower, utf8proc_tolower(static_cast<utf8proc_int32_t>(code_point(character))));
        }
        in_word = is_cased(character);
    }
    return lower;
}

std::string upper_case(std::string_view text) {
    std::string upper;
    for (const std::string_view character : characters(text)) {
        const auto codepoint = static_cast<utf8proc_int32_t>(code_point(character));
        if (utf8proc_category(codepoint) == UTF8PROC_CATEGORY_LU) {
            upper += character;
            continue;
        }
        // Case folding first expands letters whose upper case is several letters, as ß becomes SS.
        std::array<utf8proc_int32_t, 8> folded{};
        const auto count =
            utf8proc_decompose_char(codepoint, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
        for (int index = 0; index < count; ++index) append_character(upper, utf8proc_toupper(folded[index]));
    }
    return upper;
}

std::string capitalized(std::string_view text) {
    const std::string_view first = first_character(text);
    const std::string capitals = upper_case(first);
    const std::string_view capital = first_character(capitals);
    return std::string(capital) + lower_case(capitals.substr(capital.size())) +
           lower_case(text).substr(lower_case(first).size());
}

}  // namespace reins::jinja
