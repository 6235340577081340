// Builds one transformer block from its spec.
#pragma once

#include "engine/models/model.h"

namespace reins {

Unit load_block(WeightLoader& weights, const ModelSpec& spec, int layer);

}  // namespace reins
