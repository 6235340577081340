// Exports of a run: the one that `reins export` writes, and those that stand in for a run named as a model.
#pragma once

#include "assets/export/export.h"

namespace reins {

// An adapter is exported so that it stands alone: merged if its base is another run's, and with its base if
// that was held in NF4. `wanted` overrules that. `moved_base` is where the run's starting model is now, if it
// has moved.
ExportForm export_checkpoint(const RunFolder& run, const Checkpoint& checkpoint, const fs::path& out,
                             std::optional<ExportForm> wanted, const std::string& moved_base = "");

enum class RunUse {
    Policy,
    PolicyAdapter,
    Reward,
    RewardAdapter,  // on the policy's base
    Scorer,         // the start of a reward model or a critic
    ScorerAdapter,
    Tokenizer,
};

// `name` itself, unless it is a run's absolute folder or its name in the runs folder, perhaps with @STEP or
// @best. Then it is the folder in that run's exports/ that holds the checkpoint in the form for this use,
// written now unless it is there. A Scorer stays an adapter if it is a reward adapter on `frozen_base`.
// Throws InputError.
std::string model_of_run(const std::string& name, RunUse use, const std::string& frozen_base = "");

// The same for what a user typed, where a path may be relative.
std::string model_from_argument(const std::string& given, RunUse use);

}  // namespace reins
