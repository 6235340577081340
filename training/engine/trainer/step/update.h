// The optimizer updates of one step, for any algorithm.
#pragma once

#include "engine/trainer/models.h"
#include "engine/trainer/optimizer.h"
#include "engine/trainer/step/loss_stats.h"

namespace reins {

class Updates {
public:
    // `previous_updates` is the number of updates in earlier steps.
    Updates(int step, int64_t previous_updates, const Config& config, RankModels& models,
            Optimizer& optimizer, Collectives& collectives);

    // Collective. Runs one update. `micro_batches` calls backward() for each of this rank's micro-batches, if
    // it has any.
    void run(const std::function<void()>& micro_batches);
    // Set `begins_last` for the first loss of this rank's last micro-batch in the update.
    void backward(const Loss& loss, bool begins_last);

    // `inspect` is called in the first update with the gradient's norm, once the optimizer holds the summed
    // gradient, and before the weights change.
    void inspect_first_gradient(std::function<void(double norm)> inspect) { inspect_ = std::move(inspect); }

    LossStats& loss_stats() { return loss_stats_; }
    int applied() const { return applied_; }
    int skipped() const { return skipped_; }  // because the gradient was not finite
    // Collective.
    StepMetrics metrics() const;

private:
    RankModels& models_;
    Optimizer& optimizer_;
    Collectives& collectives_;
    LearningRates rates_;
    int64_t previous_updates_;
    LossStats loss_stats_;
    std::function<void(double norm)> inspect_;
    int applied_ = 0;
    int skipped_ = 0;
    double norm_sum_ = 0;
};

}  // namespace reins
