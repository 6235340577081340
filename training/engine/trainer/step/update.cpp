#include "engine/trainer/step/update.h"

#include "engine/algorithms/controls.h"

namespace reins {

Updates::Updates(int step, int64_t before, const Config& config, Actors& actors, Optimizer& optimizer,
                 Collectives& collectives)
    : actors_(actors), optimizer_(optimizer), collectives_(collectives), before_(before) {
    OptimizerConfig critics = config.optimizer;
    if (config.algorithm.critic) critics.lr = config.algorithm.critic->lr.value_or(critics.lr);
    rates_ = {learning_rate(step, config.steps, config.optimizer),
              learning_rate(step, config.steps, critics)};
}

void Updates::make(const std::function<void()>& passes) {
    passes();
    actors_.lockstep->finish();
    // Every rank has the same sum, and so makes the same choice.
    const double norm = optimizer_.gradients().sum_over_ranks();
    norms_ += norm;
    if (!std::isfinite(norm)) {
        ++skipped_;
        optimizer_.gradients().clear();
        return;
    }
    optimizer_.apply(norm, before_ + ++applied_, rates_);
    actors_.has_learned = true;
    if (actors_.policy.output_head) actors_.policy.output_head->refresh();
}

void Updates::learn(const Loss& loss, bool begins_last) {
    if (begins_last) optimizer_.gradients().expect_last_pass();
    loss.total.backward();
    tally_.add(loss);
}

Json Updates::metrics() const {
    Json metrics = Json::object();
    if (const int updates = applied_ + skipped_; updates > 0) {
        metrics = tally_.merge(updates, collectives_);
        metrics["grad/norm"] = number_to_json(norms_ / updates);
        metrics["grad/skipped"] = skipped_;
    }
    metrics["optimizer/lr"] = rates_.policy;
    return metrics;
}

}  // namespace reins
