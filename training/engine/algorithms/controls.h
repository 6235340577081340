// The few numbers that steer a run from step to step: score statistics, KL coefficient and learning rate.
#pragma once

#include <cstdint>
#include <vector>

#include "schema/config/config.h"

namespace reins {

// Welford's running mean and deviation.
struct Moments {
    int64_t count = 0;
    double mean = 0;
    double squares = 0;  // summed squared distances from the mean

    void add(double value);
    double deviation() const;  // with n - 1; 0 for fewer than two values
};

// Adds the scores to `running`, and then centres, scales and clips them. Scores with no spread are not
// scaled.
std::vector<double> shape_scores(std::vector<double> scores, const ScoreConfig& config, Moments& running);

// DAPO's: 0 until `penalty.tokens` before the limit, and from there rising evenly to its weight.
double length_penalty(int64_t length, int limit, const LengthPenalty& penalty);

// The chance that `k` of `samples`, drawn without putting back, include one of the `passed` (Chen et al.,
// 2021).
double pass_at(int k, int samples, int passed);

// After a step of `samples` with this mean KL per sequence.
double next_kl_coef(double coef, double kl, int64_t samples, const KlConfig& config);

// Steps count from 1. No step has a rate of 0.
double learning_rate(int step, int steps, const OptimizerConfig& config);

}  // namespace reins
