// The text of each token of a response.
#pragma once

#include "formats/tokenizers/tokenizer.h"

namespace reins {

// Includes special tokens. A character belongs to the token that holds its first byte, so a token that only
// continues a character gets "". An invalid byte becomes U+FFFD.
std::vector<std::string> token_texts(const Tokenizer& tokenizer, std::span<const TokenId> ids);

}  // namespace reins
