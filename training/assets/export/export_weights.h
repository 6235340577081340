// Maps each tensor of an export to its source. Tensors are computed lazily, one at a time, as they are
// written.
#pragma once

#include "assets/checkpoints/checkpoint.h"
#include "assets/models/model_info.h"

namespace reins {

// The results of all functions here keep references to their arguments.
StreamedTensors value_head_tensors(const Checkpoint& checkpoint);

// In both functions below, `base` describes the starting model, as a classifier if the run trained a reward
// model. `start` is the starting adapter, if it has tensors that were not trained.

struct ExportedAdapter {
    StreamedTensors tensors;
    Json config;
};
ExportedAdapter assemble_adapter(const Checkpoint& checkpoint, const ModelInfo& base,
                                 const std::optional<TensorFiles>& start);

enum class Merge {
    Trained,
    Nothing,  // the base model with the values it had in training
};
struct ExportedModel {
    StreamedTensors tensors;  // under the full names that transformers saves
    bool tied = false;        // the output head is the embedding
    int64_t vocab_size = 0;
};
// Includes only the tensors that the architecture has. Throws InputError if the checkpoint does not fit the
// base.
ExportedModel assemble_full_model(const Checkpoint& checkpoint, const ModelInfo& base,
                                  const TensorFiles& stored, const std::optional<TensorFiles>& start,
                                  Merge merge);

}  // namespace reins
