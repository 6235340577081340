// One rank's side of a run: it carries out the supervisor's orders.
#pragma once

#include "engine/trainer/step/evaluation.h"
#include "engine/trainer/step/step.h"

namespace reins {

class Trainer {
public:
    Trainer(const Launch& launch, Config config, Collectives& collectives);
    Trainer(const Trainer&) = delete;
    Trainer& operator=(const Trainer&) = delete;

    const Actors& actors() const { return actors_; }

    void change_settings(const std::map<std::string, double>& changes);
    // After RewardBroken, which all ranks get alike, the state is still that of the last step.
    Report train(int step);
    Report evaluate(int step);
    PartContents checkpoint_contents() const;

private:
    void load_data(const Launch& launch);
    void count_idle_step(const Updates& updates);

    Config config_;
    Collectives& collectives_;
    Actors actors_;
    Optimizer optimizer_;
    Step step_;
    std::vector<HeldOutSet> held_out_;
    TrainerState state_;
};

}  // namespace reins
