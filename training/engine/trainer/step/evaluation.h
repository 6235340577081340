// One held-out set: prompts whose samples are scored, or examples whose loss is measured.
#pragma once

#include "assets/examples/examples.h"
#include "assets/examples/prompts.h"
#include "engine/trainer/models.h"

namespace reins {

class HeldOutSet {
public:
    // `name` is empty for the run's own. They refer to `config`, which is the set's.
    HeldOutSet(std::string name, const Config& config, PromptMaker maker);
    HeldOutSet(std::string name, const Config& config, std::vector<Example> examples);

    // All ranks together. Adds its metrics, samples and warnings. Throws RewardBroken on all ranks alike.
    void evaluate(int step, Actors& actors, Collectives& collectives, Report& report) const;

private:
    std::string name_;
    const Config* config_;
    std::optional<PromptMaker> maker_;
    PackedRows rows_;
    std::vector<Example> examples_;
};

}  // namespace reins
