// Says where each tensor of an export comes from. Nothing is computed until it is written, one at a time.
#pragma once

#include "assets/checkpoints/checkpoint.h"
#include "assets/models/model_info.h"

namespace reins {

// The results refer to their arguments.
StreamedTensors value_head_tensors(const Checkpoint& checkpoint);

// In both, `base` describes the starting model, as a scorer for a reward model. `start` is the starting
// adapter, where it has tensors that were not trained.

struct WholeAdapter {
    StreamedTensors tensors;
    Json config;
};
WholeAdapter whole_adapter(const Checkpoint& checkpoint, const ModelInfo& base,
                           const std::optional<TensorFiles>& start);

enum class Merge {
    Trained,
    Nothing,  // the base as the run held it
};
struct WholeModel {
    StreamedTensors tensors;  // under transformers' full names
    bool tied = false;        // the output head is the embedding
    int64_t vocabulary = 0;
};
// Only the tensors that the architecture has. Throws InputError if the checkpoint does not fit the base.
WholeModel whole_model(const Checkpoint& checkpoint, const ModelInfo& base, const TensorFiles& stored,
                       const std::optional<TensorFiles>& start, Merge merge);

}  // namespace reins
