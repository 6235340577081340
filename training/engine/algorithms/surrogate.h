// PPO's clipped surrogate loss, which all online algorithms minimize.
#pragma once

#include <functional>

#include "engine/algorithms/algorithm.h"

namespace reins {

using Mean = std::function<at::Tensor(const at::Tensor&)>;

// Both tensors are [tokens], or both are [samples]. `mean` reduces such a tensor to this micro-batch's
// contribution to the mini-batch mean. `fraction` does the same for the clip-fraction metrics.
Loss clipped_surrogate(const at::Tensor& log_ratios, const at::Tensor& advantages,
                       const AlgorithmConfig& config, const Mean& mean, const Mean& fraction);

// exp() with its argument clamped to ±20, so that the result and its gradient stay finite.
at::Tensor clamped_ratio(const at::Tensor& log_ratios);

}  // namespace reins
