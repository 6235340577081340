// Chooses the pad token of an exported decoder with a score head.
// Transformers needs one for batches, and reads the score at the last non-pad token. Reins reads it at the
// very last token, so no text may end with the pad token.
#pragma once

#include <cstdint>

#include "base/files/files.h"

namespace reins {

// Chooses a token from the tokenizer of `base_model`, writes it to the tokenizer config in `exported`, and
// returns its id.
int32_t write_pad_token(const fs::path& base_model, const fs::path& exported);

}  // namespace reins
