#include "schema/config/lr_schedule.h"

#include <cmath>
#include <numbers>

namespace reins {

double learning_rate(int step, int steps, const OptimizerConfig& config) {
    if (step <= config.warmup_steps) return config.lr * step / config.warmup_steps;
    const double progress =
        static_cast<double>(step - 1 - config.warmup_steps) / (steps - config.warmup_steps);
    if (config.schedule == LrSchedule::Linear) return config.lr * (1 - progress);
    if (config.schedule == LrSchedule::Cosine)
        return config.lr * (1 + std::cos(std::numbers::pi * progress)) / 2;
    return config.lr;
}

}  // namespace reins
