// The learning rate of a step.
#pragma once

#include "schema/config/config.h"

namespace reins {

// Steps count from 1. The schedule never gives a step a learning rate of 0.
double learning_rate(int step, int steps, const OptimizerConfig& config);

}  // namespace reins
