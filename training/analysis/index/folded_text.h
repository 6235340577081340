// Text as search sees it: case-folded, and split into words and single symbols.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reins::index {

// The functions below require valid UTF-8 that this one has folded.
std::string folded(std::string_view text);

bool contains_text(std::string_view text, std::string_view needle);
// Matches only at word boundaries.
bool contains_phrase(std::string_view text, std::string_view needle);

// Replaces non-ASCII characters that are not part of a word with spaces, so that FTS5's "ascii" tokenizer
// finds the same words as text_units().
std::string for_word_index(std::string_view text);

// A word, or else one character: punctuation, a line break, an emoji with its modifiers, or a character of a
// script without spaces.
struct TextUnit {
    uint32_t begin = 0;
    uint32_t end = 0;
    bool is_word = false;
};
std::vector<TextUnit> text_units(std::string_view text);

}  // namespace reins::index
