// GPT-2's spelling of bytes as visible characters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reins {

std::string spell_bytes(std::string_view bytes);
// Nothing if a character of `spelling` stands for no byte.
std::optional<std::string> unspell_bytes(std::string_view spelling);

}  // namespace reins
