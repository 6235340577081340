// The text that each token of a response stands for.
#pragma once

#include "formats/tokenizers/tokenizer.h"

namespace reins {

// Special tokens are spelled out. A character belongs to the token with its first byte, so a token that only
// continues one has "". A byte that is part of no character is U+FFFD.
std::vector<std::string> token_texts(const Tokenizer& tokenizer, std::span<const TokenId> ids);

}  // namespace reins
