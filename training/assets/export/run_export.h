// Exports a run: for `reins export`, and automatically when a run is named as a model.
#pragma once

#include "assets/export/export.h"

namespace reins {

// By default an adapter's export is self-contained: merged if its base model comes from another run, and with
// its base if that was quantized to NF4. `requested` overrides the default. `moved_base` is the new location
// of the run's starting model, if it has moved.
ExportForm export_checkpoint(const RunFolder& run, const Checkpoint& checkpoint, const fs::path& out,
                             std::optional<ExportForm> requested, const std::string& moved_base = "");

// Where a downloaded run has the model `key` of its manifest, if that model was a folder on the host.
inline fs::path starting_model_copy(const RunFolder& run, const std::string& key) {
    return run.file("starting-models") / key;
}

enum class RunUse {
    Policy,
    PolicyAdapter,
    Reward,
    RewardAdapter,   // on the policy's base
    ClassifierInit,  // initializes a reward model or a critic
    ClassifierInitAdapter,
    Tokenizer,
};

// Returns `name` unchanged unless it names a run: an absolute folder or a name in the runs folder, optionally
// with @STEP or @best. For a run, returns the folder in its exports/ that has the checkpoint in the form that
// `use` needs, and writes that export if it is missing. For ClassifierInit, a reward adapter on `frozen_base`
// stays an adapter. Throws InputError.
std::string model_of_run(const std::string& name, RunUse use, const std::string& frozen_base = "");

// The same for a command-line argument, which may be a relative path.
std::string model_from_argument(const std::string& argument, RunUse use);

}  // namespace reins
