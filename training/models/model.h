// A model is a list of units and a head. The same object generates, scores and trains.
#pragma once

#include <functional>

#include "hub/model_info.h"
#include "models/attention.h"
#include "models/output_head.h"
#include "models/weights.h"

namespace reins {

// All that a forward pass depends on besides the weights.
struct Pass {
    at::Tensor tokens;     // [tokens]
    at::Tensor positions;  // [tokens]
    Attention& attention;
};

// The embedding, a block, or the final norm: what is run, and can be gathered or recomputed, as one.
struct Unit {
    // Float32 [tokens, width] to the same. The first unit gets an undefined tensor.
    std::function<at::Tensor(const at::Tensor& hidden, const Pass& pass)> forward;
    Parameters parameters;
};

struct Model {
    ModelInfo info;
    Placement placement;
    std::vector<Unit> units;

    std::optional<OutputHead> output_head;  // of a policy
    // Of a classifier: [tokens, width] to [segments, labels].
    std::function<at::Tensor(const at::Tensor& hidden, const std::vector<Segment>&)> classify;
    Parameters head_parameters;  // those that no unit holds

    // Float32 [tokens, width]
    at::Tensor hidden_states(const Pass& pass) const;
    Parameters parameters() const;
};

// Which weights of a model are trained.
struct Trained {
    bool embeddings = false;
    int top_layers = 0;  // with the final norm

    static Trained all_or_top(const ModelInfo& info, std::optional<int> top_layers) {
        return {!top_layers, top_layers.value_or(info.layers)};
    }
};

// Frozen tensors among `shared` are used in place of new copies.
Model load_model(const fs::path& folder, const ModelInfo& info, Placement placement, Trained trained = {},
                 const Parameters& shared = {});

}  // namespace reins
