#include "engine/algorithms/controls.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace reins {

void RunningMoments::add(double value) {
    const double delta = value - mean;
    mean += delta / static_cast<double>(++count);
    squares += delta * (value - mean);
}

double RunningMoments::stddev() const {
    return count < 2 ? 0 : std::sqrt(squares / static_cast<double>(count - 1));
}

std::vector<double> normalize_scores(std::vector<double> scores, const ScoreConfig& config,
                                     RunningMoments& running) {
    for (const double score : scores) running.add(score);
    // A smaller standard deviation is only the rounding error of float32 rewards.
    const bool has_variance = running.stddev() > 1e-6 * std::abs(running.mean);
    for (double& score : scores) {
        if (config.center) score -= running.mean;
        if (config.scale && has_variance) score /= running.stddev();
        if (config.clip) score = std::clamp(score, -*config.clip, *config.clip);
    }
    return scores;
}

double length_penalty(int64_t length, int limit, const LengthPenalty& penalty) {
    return penalty.weight * std::max(0.0, 1 - static_cast<double>(limit - length) / penalty.tokens);
}

double pass_at_k(int k, int samples, int passed) {
    double all_fail = 1;
    for (int drawn = 0; drawn < k; ++drawn)
        all_fail *= std::max<double>(0, samples - passed - drawn) / (samples - drawn);
    return 1 - all_fail;
}

double next_kl_coef(double coef, double kl, int64_t samples, const KlConfig& config) {
    if (!config.target) return coef;
    return coef * (1 + std::clamp(kl / *config.target - 1, -0.2, 0.2) * static_cast<double>(samples) /
                           config.horizon);
}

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
