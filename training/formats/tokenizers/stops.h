// The one set of tokens that end a response: for sampling, for masks and for the missing-end penalty.
#pragma once

#include <string>
#include <vector>

#include "formats/tokenizers/tokenizer.h"

namespace reins {

// The model's end tokens, the tokenizer's, and the user's by text or by spelling in the vocabulary.
// Throws InputError for one of the user's that is not a single token.
Tokens stop_token_set(const Tokens& model_end_tokens, const Tokenizer& tokenizer,
                      const std::vector<std::string>& stop_tokens);

}  // namespace reins
