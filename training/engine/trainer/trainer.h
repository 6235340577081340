// One rank's part of a run: the train, evaluate and checkpoint commands.
#pragma once

#include "engine/trainer/step/evaluation.h"
#include "engine/trainer/step/step.h"

namespace reins {

class Trainer {
public:
    Trainer(const Launch& launch, Config config, Collectives& collectives);
    Trainer(const Trainer&) = delete;
    Trainer& operator=(const Trainer&) = delete;

    const RankModels& models() const { return models_; }

    void change_settings(const std::map<std::string, double>& changes);
    // Throws RewardBroken on all ranks together, and then leaves the state as it was after the last step.
    Report train(int step);
    Report evaluate(int step);
    ShardContents checkpoint_contents() const;

private:
    void load_data(const Launch& launch);
    void count_idle_step(const Updates& updates);

    Config config_;
    Collectives& collectives_;
    RankModels models_;
    Optimizer optimizer_;
    Step step_;
    std::vector<EvalSet> eval_sets_;
    TrainerState state_;
};

}  // namespace reins
