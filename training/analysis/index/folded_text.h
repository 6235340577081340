// Text as search sees it: in lower case, and made of words and single marks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reins::index {

// The rest take valid UTF-8 that has been through this.
std::string folded(std::string_view text);

bool holds_text(std::string_view text, std::string_view wanted);
// Not as part of a longer word.
bool holds_phrase(std::string_view text, std::string_view wanted);

// With a space for each character beyond ASCII that is in no word, so that FTS5's "ascii" tokenizer finds the
// same words as this file does.
std::string for_word_index(std::string_view text);

// A word, or else one character: a mark, a line break, an emoji with its modifiers, or a sign of a script
// that has no spaces.
struct TextUnit {
    uint32_t begin = 0;
    uint32_t end = 0;
    bool is_word = false;
};
std::vector<TextUnit> text_units(std::string_view text);

}  // namespace reins::index
