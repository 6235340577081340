// Finds the characters of UTF-8 text, and converts them to and from code points.
#pragma once

#include <string>
#include <string_view>

namespace reins {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

inline bool continues_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}
// The nearest offset that is not inside a character. `at` is at most the text's size.
size_t floor_character_boundary(std::string_view text, size_t at);
size_t ceil_character_boundary(std::string_view text, size_t at);

// Reads the character at `at` and moves past it. The longest valid prefix of an invalid sequence becomes one
// U+FFFD.
char32_t next_character(std::string_view text, size_t& at);
// Reads the character that ends at `at` in valid UTF-8, and moves to its start.
char32_t previous_character(std::string_view text, size_t& at);
void append_character(std::string& text, char32_t character);

std::u32string to_code_points(std::string_view text);
std::string to_utf8(std::u32string_view characters);
std::string repair_utf8(std::string_view bytes);

}  // namespace reins
