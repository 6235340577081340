// A batch of given texts or pairs: each rank puts its share through the model.
#pragma once

#include "assets/examples/examples.h"
#include "engine/algorithms/algorithm.h"
#include "engine/trainer/models.h"
#include "engine/trainer/step/rollout_plan.h"

namespace reins {

struct ExampleBatch {
    Occasion occasion;
    std::span<const Example* const> examples;  // of all ranks
    int first_group = 0;                       // the first one's place in the step
};

struct ExampleResult {
    std::string records;  // of this rank's share
    int64_t own_tokens = 0;
};

// Those that are learned, or for a reward model all.
int64_t counted_tokens(const Example& example);

// All ranks together. `take` gets each of this rank's passes' shares of the batch's loss, and whether it is
// the last. They have a gradient if one is being recorded. The caller finishes the lockstep.
ExampleResult run_examples(const ExampleBatch& batch, const Config& config, Actors& actors,
                           Collectives& collectives,
                           const std::function<void(const Loss&, bool is_last)>& take);

}  // namespace reins
