#include "formats/tokenizers/byte_level.h"

#include <array>

#include "formats/text/utf8.h"

namespace reins {
namespace {

// Visible Latin-1 bytes stand for themselves; the other 68 take the characters from U+0100 up.
struct ByteAlphabet {
    std::array<char32_t, 256> character_of{};
    std::array<int, 256 + 68> byte_of{};

    constexpr ByteAlphabet() {
        byte_of.fill(-1);
        int spare = 256;
        for (int byte = 0; byte < 256; ++byte) {
            const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
            character_of[byte] = visible ? byte : spare++;
            byte_of[character_of[byte]] = byte;
        }
    }
};

constexpr ByteAlphabet kByteAlphabet;

}  // namespace

std::string spell_bytes(std::string_view bytes) {
    std::string spelling;
    for (const char byte : bytes)
        append_character(spelling, kByteAlphabet.character_of[static_cast<unsigned char>(byte)]);
    return spelling;
}

std::optional<std::string> unspell_bytes(std::string_view spelling) {
    std::string bytes;
    for (size_t at = 0; at < spelling.size();) {
        const char32_t character = next_character(spelling, at);
        if (character >= kByteAlphabet.byte_of.size() || kByteAlphabet.byte_of[character] < 0)
            return std::nullopt;
        bytes += static_cast<char>(kByteAlphabet.byte_of[character]);
    }
    return bytes;
}

}  // namespace reins
