// The set of tokens that end a response, shared by sampling, masks and the missing-EOS penalty.
#pragma once

#include <string>
#include <vector>

#include "formats/tokenizers/tokenizer.h"

namespace reins {

// The model's EOS tokens, the tokenizer's EOS token, and `stop_tokens`, each given as text or as a vocabulary
// entry. Throws InputError if one of `stop_tokens` is not a single token.
Tokens stop_token_set(const Tokens& model_eos_token_ids, const Tokenizer& tokenizer,
                      const std::vector<std::string>& stop_tokens);

}  // namespace reins
