// The optimizer updates of one step, whatever the algorithm.
#pragma once

#include "engine/trainer/models.h"
#include "engine/trainer/optimizer.h"
#include "engine/trainer/step/loss_stats.h"

namespace reins {

class Updates {
public:
    // `before` is the number that earlier steps made.
    Updates(int step, int64_t before, const Config& config, Actors& actors, Optimizer& optimizer,
            Collectives& collectives);

    // All ranks together. `passes` calls learn() for each of this rank's forward passes, which may be none.
    void make(const std::function<void()>& passes);
    // `begins_last` for the first loss of the rank's last samples in this update.
    void learn(const Loss& loss, bool begins_last);

    Tally& tally() { return tally_; }
    int applied() const { return applied_; }
    int skipped() const { return skipped_; }  // for a gradient that was not finite
    // All ranks together.
    Json metrics() const;

private:
    Actors& actors_;
    Optimizer& optimizer_;
    Collectives& collectives_;
    LearningRates rates_;
    int64_t before_;
    Tally tally_;
    int applied_ = 0;
    int skipped_ = 0;
    double norms_ = 0;
};

}  // namespace reins
