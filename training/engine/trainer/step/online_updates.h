// The updates of an online step: epochs of mini-batches over samples that have their advantages.
#pragma once

#include "engine/trainer/step/experience.h"
#include "engine/trainer/step/update.h"

namespace reins {

using MiniBatch = std::span<const Experience* const>;

// The samples of each update, in order.
std::vector<std::vector<const Experience*>> mini_batches(const std::vector<Experience>& samples, int step,
                                                         const Config& config);

// Everything except the outputs of the forward pass.
LossInput loss_input(MiniBatch micro_batch, MiniBatch mini_batch, const Config& config, double kl_coef,
                     at::Device device);

// Collective.
void train_on_samples(const std::vector<Experience>& samples, int step, double kl_coef, const Config& config,
                      const RankModels& models, Collectives& collectives, Updates& updates);

}  // namespace reins
