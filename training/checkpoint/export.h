// Turns a checkpoint into a Hugging Face model folder.
#pragma once

#include "checkpoint/checkpoint.h"

namespace reins {

// The trained tensors come from the checkpoint, and the rest, with the tokenizer, from `base_model`.
// The value head goes to a file of its own. `out` must be new or empty.
void export_model(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& out);

}  // namespace reins
