// AdamW (Loshchilov and Hutter, 2019) on float32 tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "contract/config.h"

namespace reins {

// All four have one shape.
struct AdamSlot {
    at::Tensor weight;
    at::Tensor gradient;
    at::Tensor first_moment;
    at::Tensor second_moment;
    bool decays = false;
};

// `update` counts from 1.
void adamw_update(const std::vector<AdamSlot>& slots, int64_t update, double lr,
                  const OptimizerConfig& config);

}  // namespace reins
