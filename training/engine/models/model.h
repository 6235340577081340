// A model is a list of units and a head. The same object generates, scores and trains. Each adapter gets its
// own Model over shared frozen tensors, so adapters are never switched on or off.
#pragma once

#include <functional>

#include "assets/models/model_info.h"
#include "engine/models/attention.h"
#include "engine/models/output_head.h"
#include "engine/models/packing.h"
#include "engine/models/weights.h"

namespace reins {

// Everything that a forward pass depends on besides the weights. Gradient checkpointing keeps a copy.
struct ForwardBatch {
    at::Tensor tokens;     // [tokens]
    at::Tensor positions;  // [tokens]
    std::shared_ptr<Attention> attention;
    Rotary rotary;  // for `positions`; the model fills it in
};

// The embedding, one block, or the final norm. As in FSDP, a unit is gathered and recomputed as a whole.
struct Unit {
    // Maps float32 [tokens, hidden_size] to the same shape. The first unit receives an undefined tensor.
    std::function<at::Tensor(const at::Tensor& hidden, const ForwardBatch& batch)> forward;
    Parameters parameters;
};

// All-gathers the weights of a fully sharded model. The first unit and the head stay gathered between forward
// passes; the other units are gathered one at a time.
class Gatherer {
public:
    virtual ~Gatherer() = default;
    // Blocks until the other ranks are ready to join this forward pass, and its backward pass if it has one.
    virtual void begin_forward(bool has_backward) = 0;
    // For a rank that has no forward pass to run yet: joins another rank's, if there is one.
    enum class Peers { Independent, Idle, Served };
    virtual Peers serve_peers() = 0;
    virtual void gather(const Parameters& unit) = 0;
    virtual void release(const Parameters& unit) = 0;
    // Reduces the gradients of a unit's trained parameters over the ranks.
    virtual void reduce(const Parameters& trained, const std::vector<at::Tensor>& gradients) = 0;
};

struct Model {
    ModelInfo info;
    Placement placement;
    std::vector<Unit> units;
    at::Tensor rope_frequencies;          // [head_dim]; undefined for learned positions
    at::Tensor rope_scales;               // [head_dim]; only with YaRN
    bool gradient_checkpointing = false;  // save only each unit's input for the backward pass
    std::shared_ptr<Gatherer> gatherer;   // set with full sharding, which implies gradient checkpointing

    std::optional<OutputHead> output_head;  // only for a policy
    // Only for a classifier: [tokens, hidden_size] to [segments, labels].
    std::function<at::Tensor(const at::Tensor& hidden, const std::vector<Segment>&)> classify;
    // Only for a decoder classifier: [tokens, hidden_size] to [tokens, labels].
    std::function<at::Tensor(const at::Tensor& hidden)> score_tokens;
    Parameters head_parameters;  // those that belong to no unit

    // The forward pass. Returns float32 [tokens, hidden_size].
    at::Tensor hidden_states(ForwardBatch batch) const;
    at::Tensor hidden_states(const PackedBatch& packed) const;
    AttentionOptions attention_options() const;
    Parameters parameters() const;
};

// Which weights of a model are trained.
struct TrainedParts {
    bool embeddings = false;
    int top_layers = 0;  // the final norm is trained with them
    bool adapter = false;

    static TrainedParts all_or_top(const ModelInfo& info, std::optional<int> top_layers) {
        return {!top_layers, top_layers.value_or(info.num_layers)};
    }
};

// Frozen base tensors in `shared` are reused instead of being loaded again.
Model load_model(const fs::path& folder, const ModelInfo& info, Placement placement,
                 TrainedParts trained = {}, const Parameters& shared = {},
                 const std::optional<AdapterPlan>& adapter = std::nullopt);

}  // namespace reins
