// Runs a batch of offline examples (texts or preference pairs) through the model, one slice per rank.
#pragma once

#include "assets/examples/examples.h"
#include "engine/algorithms/algorithm.h"
#include "engine/trainer/models.h"
#include "engine/trainer/step/rollout_plan.h"

namespace reins {

struct ExampleBatch {
    BatchKey batch_key;
    std::span<const Example* const> examples;  // of all ranks
    int first_group = 0;                       // the first example's index in the step
};

struct ExampleResult {
    std::vector<SampleRecord> records;  // for this rank's slice
    int64_t own_tokens = 0;
};

// The tokens that count in the loss; for a reward model, all tokens.
int64_t counted_tokens(const Example& example);

// Collective. Calls `on_loss` for each of this rank's micro-batches, with its contribution to the batch's
// loss and whether it is the last. The losses have gradients if gradients are enabled. The caller must call
// Lockstep::finish().
ExampleResult run_examples(const ExampleBatch& batch, const Config& config, RankModels& models,
                           Collectives& collectives,
                           const std::function<void(const Loss&, bool is_last)>& on_loss);

}  // namespace reins
