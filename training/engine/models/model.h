// A model is a list of units and a head. The same object generates, scores and trains. Each adapter makes a
// Model of its own over the same frozen tensors, so none is ever switched on or off.
#pragma once

#include <functional>

#include "assets/models/model_info.h"
#include "engine/models/attention.h"
#include "engine/models/output_head.h"
#include "engine/models/packing.h"
#include "engine/models/weights.h"

namespace reins {

// All that a forward pass depends on besides the weights. A backward pass that recomputes keeps a copy.
struct Pass {
    at::Tensor tokens;     // [tokens]
    at::Tensor positions;  // [tokens]
    std::shared_ptr<Attention> attention;
    Rotary rotary;  // of the positions; the model fills it in
};

// The embedding, a block, or the final norm: what is run, and can be gathered or recomputed, as one.
struct Unit {
    // Float32 [tokens, width] to the same. The first unit gets an undefined tensor.
    std::function<at::Tensor(const at::Tensor& hidden, const Pass& pass)> forward;
    Parameters parameters;
};

// Brings together the weights of a model that is divided among the ranks. Its units after the first are
// gathered one at a time; the first and the head stay from one pass to the next.
class Gatherer {
public:
    virtual ~Gatherer() = default;
    // Returns when the other ranks will follow this pass, and its backward pass if it has one.
    virtual void begin_pass(bool has_backward) = 0;
    virtual void gather(const Parameters& unit) = 0;
    virtual void release(const Parameters& unit) = 0;
    // Takes the gradients of a unit's trained parameters.
    virtual void reduce(const Parameters& trained, const std::vector<at::Tensor>& gradients) = 0;
};

struct Model {
    ModelInfo info;
    Placement placement;
    std::vector<Unit> units;
    at::Tensor rope_frequencies;  // [head_width]; undefined where positions are learned
    bool recomputes = false;  // gradient checkpointing: only each unit's input is kept for the backward pass
    std::shared_ptr<Gatherer> gatherer;  // with full sharding, which always recomputes

    std::optional<OutputHead> output_head;  // of a policy
    // Of a classifier: [tokens, width] to [segments, labels].
    std::function<at::Tensor(const at::Tensor& hidden, const std::vector<Segment>&)> classify;
    // Of a decoder that is a classifier: [tokens, width] to [tokens, labels].
    std::function<at::Tensor(const at::Tensor& hidden)> score_tokens;
    Parameters head_parameters;  // those that no unit holds

    // Float32 [tokens, width]
    at::Tensor hidden_states(Pass pass) const;
    at::Tensor hidden_states(const Packed& packed) const;
    AttentionKind attention_kind() const;
    Parameters parameters() const;
};

// Which weights of a model are trained.
struct Trained {
    bool embeddings = false;
    int top_layers = 0;  // with the final norm
    bool adapter = false;

    static Trained all_or_top(const ModelInfo& info, std::optional<int> top_layers) {
        return {!top_layers, top_layers.value_or(info.layers)};
    }
};

// Frozen base tensors among `shared` are used in place of new copies.
Model load_model(const fs::path& folder, const ModelInfo& info, Placement placement, Trained trained = {},
                 const Parameters& shared = {}, const std::optional<AdapterPlan>& adapter = std::nullopt);

}  // namespace reins
