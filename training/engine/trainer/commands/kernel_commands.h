// `reins-rank compare` and `reins-rank time-attention`, for the GPU test bundle. They read shapes as JSON and
// print JSON Lines.
#pragma once

#include "base/json/json.h"

namespace reins {

// Returns whether all operations agree with the reference.
bool print_comparisons(const Json& request);
void print_attention_seconds(const Json& request);

}  // namespace reins
