// PPO's settings for the hand-worked cases.
#pragma once

#include "schema/config/config.h"

namespace reins::test {

inline AlgorithmConfig ppo_config() {
    return {.clip = 0.2, .value_clip = 0.2, .value_weight = 0.1, .gamma = 1, .lambda = 0.5};
}

}  // namespace reins::test
