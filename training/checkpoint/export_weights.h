// Says where each tensor of an export comes from. Nothing is computed until it is written, one at a time.
#pragma once

#include "checkpoint/checkpoint.h"
#include "hub/model_info.h"

namespace reins {

// The results refer to their arguments.
StreamedTensors trained_policy_tensors(const Checkpoint& checkpoint);
StreamedTensors value_head_tensors(const Checkpoint& checkpoint);

struct WholeModel {
    StreamedTensors tensors;  // under transformers' full names
    bool tied = false;        // the output head is the embedding
};

// The base, with what was trained put in or merged in. `config` is the base's config.json. Throws InputError
// if the checkpoint does not fit the base.
WholeModel whole_model(const Checkpoint& checkpoint, const TensorFiles& base, const Json& config);
// The same for a reward model. `scorer` is the base as read_scorer_info() gives it.
StreamedTensors whole_scorer(const Checkpoint& checkpoint, const TensorFiles& base, const ModelInfo& scorer);

}  // namespace reins
