// Turns a checkpoint into a Hugging Face model folder, or a PEFT adapter folder.
#pragma once

#include "assets/checkpoints/checkpoint.h"
#include "assets/models/model_files.h"

namespace reins {

bool trains_adapter(const Checkpoint& checkpoint);
bool trains_on_nf4(const Checkpoint& checkpoint);
bool trains_reward_model(const Checkpoint& checkpoint);
// Whether the checkpoint is a decoder trained as a reward model.
bool trains_score_head(const Checkpoint& checkpoint);

// The files that the run started from, which an export needs in addition to the checkpoint.
struct ExportSources {
    std::string base_name;  // on the hub
    ModelFiles base;        // an adapter-only export does not need its weights
    fs::path tokenizer;
    std::optional<fs::path> adapter;  // the starting adapter, if it has tensors that were not trained
};

enum class ExportForm {
    FullModel,  // any adapter is merged in
    Adapter,
    AdapterWithBase,  // also writes the base model, with the values it had in training, to base/
};

// Whether the adapter on its published base model would be a different policy: peft takes the weights and the
// EOS tokens from the base.
bool needs_own_base(const Checkpoint& checkpoint, const ExportSources& sources);

// The value head goes to a separate file, and a critic is not exported. `out` must be new or empty.
void write_export(const Checkpoint& checkpoint, const ExportSources& sources, ExportForm form,
                  const fs::path& out);

}  // namespace reins
