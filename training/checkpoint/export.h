// Turns a checkpoint into a Hugging Face model folder, or a PEFT adapter folder.
#pragma once

#include "checkpoint/checkpoint.h"
#include "hub/model_files.h"

namespace reins {

bool trains_adapter(const Checkpoint& checkpoint);
bool trains_on_nf4(const Checkpoint& checkpoint);
bool trains_reward_model(const Checkpoint& checkpoint);
// A decoder as a reward model.
bool trains_score_head(const Checkpoint& checkpoint);

// In both, the tokenizer comes from the base, the value head goes to a file of its own, a critic is left out,
// and `out` must be new or empty.

// The trained tensors come from the checkpoint, and the rest from `base_model`. An adapter is merged in.
void export_model(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& out);
// For a checkpoint that trains an adapter. `base` needs no weights; `base_name` is its name if it is on the
// hub.
void export_adapter(const Checkpoint& checkpoint, const std::string& base_name, const ModelFiles& base,
                    const fs::path& out);

}  // namespace reins
