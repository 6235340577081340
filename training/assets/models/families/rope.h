// Computes RoPE's frequencies from config.json, with linear, Llama 3 or YaRN scaling.
#pragma once

#include <optional>

#include "assets/models/model_spec.h"
#include "base/json/json.h"

namespace reins::families {

// What applies where rope_parameters has no value.
struct RopeDefaults {
    double theta = 10000;
    // The fraction of a head's dimensions that is rotated. Empty if the family always rotates all of them.
    std::optional<double> partial_rotary_factor;
};

// Sets `spec.rope` from the config and `spec.head_dim`. YaRN may raise `spec.max_positions`.
void add_rope(ModelSpec& spec, const Json& config, const RopeDefaults& defaults);

}  // namespace reins::families
