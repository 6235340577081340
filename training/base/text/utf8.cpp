#include "base/text/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace reins {

size_t floor_character_boundary(std::string_view text, size_t at) {
    while (at > 0 && at < text.size() && continues_character(text[at])) --at;
    return at;
}

size_t ceil_character_boundary(std::string_view text, size_t at) {
    while (at < text.size() && continues_character(text[at])) ++at;
    return at;
}

char32_t next_character(std::string_view text, size_t& at) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) return lead;
    if (lead < 0xC2 || lead > 0xF4) return kReplacementCharacter;
    const int more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    char32_t character = lead & (0x3F >> more);
    for (int read = 0; read < more; ++read, ++at) {
        const unsigned byte = at < text.size() ? static_cast<unsigned char>(text[at]) : 0;
        if (byte < low || byte > high) return kReplacementCharacter;
        character = character << 6 | (byte & 0x3F);
        low = 0x80;
        high = 0xBF;
    }
    return character;
}

char32_t previous_character(std::string_view text, size_t& at) {
    at = floor_character_boundary(text, at - 1);
    size_t start = at;
    return next_character(text, start);
}

void append_character(std::string& text, char32_t character) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
    text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

std::u32string to_code_points(std::string_view text) {
    std::u32string characters;
    for (size_t at = 0; at < text.size();) characters += next_character(text, at);
    return characters;
}

std::string to_utf8(std::u32string_view characters) {
    std::string text;
    for (const char32_t character : characters) append_character(text, character);
    return text;
}

std::string repair_utf8(std::string_view bytes) {
    if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return std::string(bytes);
    return to_utf8(to_code_points(bytes));
}

}  // namespace reins
