// Matches added tokens, which are extracted before the rest of the text is split.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tokenizers/tokenizer.h"

namespace reins {

struct AddedToken {
    TokenId id = 0;
    std::string content;
    bool single_word = false;  // not inside a longer word
    bool left_strip = false;   // consumes the white space before it
    bool right_strip = false;
};

class AddedTokens {
public:
    void add(AddedToken token);

    // Appends the tokens found to `ids`, and calls `between` in order for each span of other text.
    void split(std::string_view text, Tokens& ids,
               const std::function<void(std::string_view)>& between) const;

    // The longest token that `rest`, which is not empty, starts with, or null.
    const AddedToken* longest_at(std::string_view rest) const;

private:
    std::array<std::vector<AddedToken>, 256> by_first_byte_;  // longest first
};

}  // namespace reins
