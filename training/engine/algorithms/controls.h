// Scalar formulas of training, such as the adaptive KL coefficient and pass@k.
#pragma once

#include <cstdint>

#include "schema/config/score_shaping.h"

namespace reins {

// The probability that `k` of `samples`, drawn without replacement, include one that passed (Chen et al.,
// 2021).
double pass_at_k(int k, int samples, int passed);

// The adaptive KL controller's update after a step of `samples`. `kl` is their mean KL per sequence.
double next_kl_coef(double coef, double kl, int64_t samples, const KlConfig& config);

}  // namespace reins
