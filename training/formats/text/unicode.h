// Character classes and case, as the `tokenizers` library sees them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/text/regex.h"

namespace reins {

bool is_whitespace(char32_t character);
bool is_control(char32_t character);  // control, format and private-use characters
bool is_punctuation(char32_t character);
bool is_nonspacing_mark(char32_t character);
bool is_numeral(char32_t character);
bool is_word_character(char32_t character);

std::u32string to_lowercase(std::u32string_view text);  // per character, ignoring context
std::u32string to_nfd(std::u32string_view text);
std::u32string to_nfc(std::u32string_view text);

// Regex::find_all, with \p{L}, \p{N} and \s as `tokenizers` defines them.
std::vector<std::string_view> find_words(const Regex& pattern, std::string_view text);

}  // namespace reins
