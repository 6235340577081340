// How a total reward becomes the score that advantages compare. The trainer and `reins reweight` share it.
#pragma once

#include <cstdint>
#include <vector>

#include "schema/config/config.h"

namespace reins {

// Running mean and standard deviation, by Welford's algorithm.
struct RunningMoments {
    int64_t count = 0;
    double mean = 0;
    double squares = 0;  // the sum of squared deviations from the mean

    void add(double value);
    double stddev() const;  // sample standard deviation; 0 for fewer than two values
};

// Adds the scores to `running`, then centres, scales and clips them. Scaling is skipped at zero variance.
std::vector<double> normalize_scores(std::vector<double> scores, const ScoreConfig& config,
                                     RunningMoments& running);

// DAPO's overlong penalty: 0 until `penalty.tokens` before the limit, then rising linearly to
// `penalty.weight`.
double length_penalty(int64_t length, int limit, const LengthPenalty& penalty);

// The reward, less the penalties for a truncated and for an overlong response. `limit` is in tokens.
double penalized_score(double reward, bool truncated, int64_t length, int limit,
                       const AlgorithmConfig& algorithm);

// How much a reward model's score for the same text can vary with the rest of the batch.
double same_text_tolerance(const std::vector<RewardConfig>& rewards);
// Scores can differ by rounding alone, from batching or from summing weighted rewards. Dividing by the
// standard deviation would amplify that into an advantage, so such scores count as equal.
bool differ_by_rounding(double score, double other, bool same_text, double tolerance);

}  // namespace reins
