// One rank's side of a run: it carries out the supervisor's orders.
#pragma once

#include "algorithms/controls.h"
#include "rank/optimizer.h"
#include "rank/rollout.h"

namespace reins {

// All that a checkpoint holds besides tensors. It is the same on every rank.
struct TrainerState {
    int64_t prompts_used = 0;
    int64_t updates = 0;
    double kl_coef = 0;
    double kl_coef_setting = 0;  // to see that a resume has changed it
    Moments scores;
    int idle_steps = 0;  // in a row, with no update
};

class Trainer {
public:
    Trainer(const Launch& launch, Config config, Collectives& collectives);

    const Actors& actors() const { return actors_; }

    // After RewardBroken, which all ranks get alike, the state is still that of the last step.
    Report train(int step);
    Report evaluate(int step);
    Report save(const fs::path& folder) const;

private:
    Config config_;
    Collectives& collectives_;
    Actors actors_;
    Optimizer optimizer_;
    PromptMaker maker_;
    std::vector<UsableRow> train_rows_;
    std::vector<UsableRow> eval_rows_;
    PromptOrder order_;
    TrainerState state_;
};

}  // namespace reins
