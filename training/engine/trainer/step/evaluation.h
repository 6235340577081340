// Evaluates one eval set: prompts whose responses are scored, or examples whose loss is measured.
#pragma once

#include "assets/examples/examples.h"
#include "assets/examples/prompts.h"
#include "engine/trainer/models.h"

namespace reins {

class EvalSet {
public:
    // `name` is empty for the run's default eval set. Keeps a reference to `config`, the set's own
    // configuration.
    EvalSet(std::string name, const Config& config, PromptMaker maker);
    EvalSet(std::string name, const Config& config, std::vector<Example> examples);

    // Collective. Adds the set's metrics, samples and warnings to `report`. Throws RewardBroken on all ranks
    // together.
    void evaluate(int step, RankModels& models, Collectives& collectives, Report& report) const;

private:
    std::string name_;
    const Config* config_;
    std::optional<PromptMaker> maker_;
    PackedRows rows_;
    std::vector<Example> examples_;
};

}  // namespace reins
