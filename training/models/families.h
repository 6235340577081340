// One builder for each model_type, each in a file of its own. It adds the units and the head to `model`.
#pragma once

#include "models/model.h"

namespace reins {

void build_gpt2(Model& model, WeightLoader& weights, Trained trained);
void build_distilbert(Model& model, WeightLoader& weights, Trained trained);

}  // namespace reins
