// GPT-2's mapping between bytes and visible characters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reins {

std::string to_byte_level(std::string_view bytes);
// Returns nullopt if a character is not in the byte alphabet.
std::optional<std::string> from_byte_level(std::string_view mapped);

}  // namespace reins
