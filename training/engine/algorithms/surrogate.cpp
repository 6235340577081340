#include "engine/algorithms/surrogate.h"

#include <ATen/ATen.h>

namespace reins {

at::Tensor clamped_ratio(const at::Tensor& log_ratios) {
    return log_ratios.clamp(-20, 20).exp();
}

Loss clipped_surrogate(const at::Tensor& log_ratios, const at::Tensor& advantages,
                       const AlgorithmConfig& config, const Mean& mean, const Mean& fraction) {
    Loss loss;
    const at::Tensor ratio = clamped_ratio(log_ratios);
    const at::Tensor unclipped = -advantages * ratio;
    const at::Tensor clipped =
        -advantages * ratio.clamp(1 - config.clip, 1 + config.clip_high.value_or(config.clip));
    at::Tensor surrogate = at::maximum(unclipped, clipped);
    loss.metrics["policy/clip_fraction"] = fraction(clipped > unclipped);
    if (config.dual_clip) {
        const at::Tensor cap = -*config.dual_clip * advantages;
        const at::Tensor capped = (advantages < 0) & (surrogate > cap);
        surrogate = at::where(capped, cap, surrogate);
        loss.metrics["policy/dual_clip_fraction"] = fraction(capped);
    }
    loss.total = mean(surrogate);
    loss.metrics["loss/policy"] = loss.total;
    return loss;
}

}  // namespace reins
