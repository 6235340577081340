#include "formats/tokenizers/byte_level.h"

#include <array>

#include "base/text/utf8.h"

namespace reins {
namespace {

// Visible Latin-1 bytes map to themselves; the other 68 map to the characters from U+0100 up.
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

std::string to_byte_level(std::string_view bytes) {
    std::string mapped;
    for (const char byte : bytes)
        append_character(mapped, kByteAlphabet.character_of[static_cast<unsigned char>(byte)]);
    return mapped;
}

std::optional<std::string> from_byte_level(std::string_view mapped) {
    std::string bytes;
    for (size_t at = 0; at < mapped.size();) {
        const char32_t character = next_character(mapped, at);
        if (character >= kByteAlphabet.byte_of.size() || kByteAlphabet.byte_of[character] < 0)
            return std::nullopt;
        bytes += static_cast<char>(kByteAlphabet.byte_of[character]);
    }
    return bytes;
}

}  // namespace reins
