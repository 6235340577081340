// A training step, of which there are two kinds: online, on what the policy generates, and offline.
#pragma once

#include "assets/examples/examples.h"
#include "engine/algorithms/controls.h"
#include "engine/trainer/step/update.h"

namespace reins {

// All that a checkpoint holds besides tensors. It is the same on every rank.
struct TrainerState {
    int64_t prompts_used = 0;
    int64_t updates = 0;
    double kl_coef = 0;
    double kl_coef_setting = 0;  // to see that a resume has changed it
    Moments scores;
    int idle_steps = 0;  // in a row, with no update
};

struct StepResult {
    Report report;            // without the updates' metrics
    int64_t tokens = 0;       // of responses, on all ranks
    int64_t own_tokens = 0;   // of those, this rank's
    bool all_masked = false;  // which, unlike a fault, may leave a step with no update
};

// After RewardBroken, which all ranks get alike, `state` is as it was.
using Step = std::function<StepResult(int step, TrainerState& state, Updates& updates)>;

// Both refer to what they are given by reference.
Step make_online_step(const Launch& launch, const Config& config, Actors& actors, Collectives& collectives);
Step make_offline_step(std::vector<Example> examples, const Config& config, Actors& actors,
                       Collectives& collectives);

}  // namespace reins
