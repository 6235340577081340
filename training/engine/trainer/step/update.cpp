#include "engine/trainer/step/update.h"

#include "schema/config/lr_schedule.h"

namespace reins {

Updates::Updates(int step, int64_t previous_updates, const Config& config, RankModels& models,
                 Optimizer& optimizer, Collectives& collectives)
    : models_(models), optimizer_(optimizer), collectives_(collectives), previous_updates_(previous_updates) {
    OptimizerConfig critic_config = config.optimizer;
    if (config.algorithm.critic) critic_config.lr = config.algorithm.critic->lr.value_or(critic_config.lr);
    rates_ = {learning_rate(step, config.steps, config.optimizer),
              learning_rate(step, config.steps, critic_config)};
}

void Updates::run(const std::function<void()>& micro_batches) {
    micro_batches();
    models_.lockstep->finish();
    // Every rank gets the same norm, and so makes the same decision.
    const double norm = optimizer_.gradients().sum_over_ranks();
    norm_sum_ += norm;
    if (inspect_) std::exchange(inspect_, nullptr)(norm);
    if (!std::isfinite(norm)) {
        ++skipped_;
        optimizer_.gradients().clear();
        return;
    }
    optimizer_.apply(norm, previous_updates_ + ++applied_, rates_);
    models_.has_been_updated = true;
    if (models_.policy.output_head) models_.policy.output_head->refresh();
}

void Updates::backward(const Loss& loss, bool begins_last) {
    if (begins_last) optimizer_.gradients().expect_last_backward();
    loss.total.backward();
    loss_stats_.add(loss);
}

StepMetrics Updates::metrics() const {
    StepMetrics metrics;
    if (const int updates = applied_ + skipped_; updates > 0) {
        metrics = loss_stats_.merge(updates, collectives_);
        metrics.set("grad/norm", norm_sum_ / updates);
        metrics.set_count("grad/skipped", skipped_);
    }
    metrics.set("optimizer/lr", rates_.policy);
    return metrics;
}

}  // namespace reins
