#include "engine/algorithms/controls.h"

#include <algorithm>
#include <cmath>

namespace reins {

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

}  // namespace reins
