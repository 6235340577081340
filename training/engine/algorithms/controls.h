// Scalar controls that change from step to step: score statistics, KL coefficient and learning rate.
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

// The probability that `k` of `samples`, drawn without replacement, include one that passed (Chen et al.,
// 2021).
double pass_at_k(int k, int samples, int passed);

// The adaptive KL controller's update after a step of `samples`. `kl` is their mean KL per sequence.
double next_kl_coef(double coef, double kl, int64_t samples, const KlConfig& config);

// Steps count from 1. The schedule never gives a step a learning rate of 0.
double learning_rate(int step, int steps, const OptimizerConfig& config);

}  // namespace reins
