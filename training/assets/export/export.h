// Turns a checkpoint into a Hugging Face model folder, or a PEFT adapter folder.
#pragma once

#include "assets/checkpoints/checkpoint.h"
#include "assets/models/model_files.h"

namespace reins {

bool trains_adapter(const Checkpoint& checkpoint);
bool trains_on_nf4(const Checkpoint& checkpoint);
bool trains_reward_model(const Checkpoint& checkpoint);
// A decoder as a reward model.
bool trains_score_head(const Checkpoint& checkpoint);

// What a run started from, and so what its export is made of besides the checkpoint.
struct ExportSources {
    std::string base_name;  // on the hub
    ModelFiles base;        // needs no weights for an adapter alone
    fs::path tokenizer;
    std::optional<fs::path> adapter;  // the starting one, where it has tensors that were not trained
};

enum class ExportForm {
    Whole,  // any adapter is merged in
    Adapter,
    AdapterWithBase,  // the base, with the values that it had in training, goes into the folder base/
};

// Whether the adapter on its published base would be another policy: peft takes the weights and the end
// tokens from the base.
bool needs_own_base(const Checkpoint& checkpoint, const ExportSources& sources);

// The value head goes to a file of its own, a critic is left out, and `out` must be new or empty.
void write_export(const Checkpoint& checkpoint, const ExportSources& sources, ExportForm form,
                  const fs::path& out);

}  // namespace reins
