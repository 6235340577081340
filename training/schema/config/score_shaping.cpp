#include "schema/config/score_shaping.h"

#include <algorithm>
#include <cmath>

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

double penalized_score(double reward, bool truncated, int64_t length, int limit,
                       const AlgorithmConfig& algorithm) {
    double score = reward - (truncated ? algorithm.missing_end_penalty : 0);
    if (algorithm.length_penalty) score -= length_penalty(length, limit, *algorithm.length_penalty);
    return score;
}

double same_text_tolerance(const std::vector<RewardConfig>& rewards) {
    const bool is_bfloat16 = std::ranges::any_of(rewards, [](const RewardConfig& reward) {
        return reward.weight != 0 && reward.fields.value("precision", "") == "bfloat16";
    });
    return is_bfloat16 ? 0.05 : 1e-4;
}

bool differ_by_rounding(double score, double other, bool same_text, double tolerance) {
    return std::abs(score - other) <= (same_text ? tolerance : 1e-12) * std::max(1.0, std::abs(score));
}

}  // namespace reins
