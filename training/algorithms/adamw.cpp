#include "algorithms/adamw.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

namespace reins {

void adamw_update(const std::vector<AdamSlot>& slots, int64_t update, double lr,
                  const OptimizerConfig& config) {
    const c10::NoGradGuard no_gradient;
    const at::Tensor count = at::full({}, update, slots.front().weight.options());
    for (const bool decays : {true, false}) {
        std::vector<at::Tensor> weights;
        std::vector<at::Tensor> gradients;
        std::vector<at::Tensor> first_moments;
        std::vector<at::Tensor> second_moments;
        for (const AdamSlot& slot : slots) {
            if (slot.decays != decays) continue;
            weights.push_back(slot.weight);
            gradients.push_back(slot.gradient);
            first_moments.push_back(slot.first_moment);
            second_moments.push_back(slot.second_moment);
        }
        if (weights.empty()) continue;
        at::_fused_adamw_(weights, gradients, first_moments, second_moments, {},
                          std::vector(weights.size(), count), lr, config.beta1, config.beta2,
                          decays ? config.weight_decay : 0.0, config.eps,
                          /*amsgrad=*/false, /*maximize=*/false);
    }
}

}  // namespace reins
