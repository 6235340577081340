// Gradient checkpointing. A fully sharded unit runs the same way: gather, compute, reduce, free.
#pragma once

#include "engine/models/model.h"

namespace reins {

// Runs the unit and saves only `hidden`, [tokens, hidden_size], from which the backward pass recomputes it.
// `unit` and `gatherer`, which may be null, must outlive the backward pass.
at::Tensor forward_for_recompute(const Unit& unit, const at::Tensor& hidden, const ForwardBatch& batch,
                                 Gatherer* gatherer);

}  // namespace reins
