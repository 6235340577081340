// The pad token of an exported decoder with a score head. Transformers needs one for batches, and reads the
// score at the last token that is no pad. Reins reads it at the very last, so no text may end with the pad.
#pragma once

#include <cstdint>

#include "base/files/files.h"

namespace reins {

// Chooses it for the tokenizer that `exported` has from `base_model`, and writes it into that tokenizer's
// settings. Gives its id.
int32_t write_pad_token(const fs::path& base_model, const fs::path& exported);

}  // namespace reins
