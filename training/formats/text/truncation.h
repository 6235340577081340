// Truncates UTF-8 text between characters.
#pragma once

#include <string>

#include "base/text/utf8.h"

namespace reins {

// Returns true if the text was longer.
inline bool truncate_characters(std::string& text, size_t max_chars) {
    size_t end = 0;
    for (size_t count = 0; count < max_chars && end < text.size(); ++count) next_character(text, end);
    const bool is_longer = end < text.size();
    text.resize(end);
    return is_longer;
}

}  // namespace reins
