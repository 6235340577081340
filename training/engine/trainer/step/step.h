// A training step: online, on responses that the policy generates, or offline, on given examples.
#pragma once

#include "assets/examples/examples.h"
#include "engine/algorithms/controls.h"
#include "engine/trainer/step/update.h"

namespace reins {

// Everything in a checkpoint besides tensors. It is the same on every rank.
struct TrainerState {
    int64_t prompts_used = 0;
    int64_t updates = 0;
    double kl_coef = 0;
    double kl_coef_setting = 0;  // to detect that a resume has changed the setting
    RunningMoments scores;
    int idle_steps = 0;  // consecutive steps without an update
};

void to_json(Json& json, const TrainerState& value);
void from_json(const Json& json, TrainerState& value);

struct StepResult {
    Report report;                                   // without the updates' metrics and the samples
    std::vector<std::vector<SampleRecord>> records;  // this rank's, for each rollout or batch
    int64_t tokens = 0;                              // response tokens, on all ranks
    int64_t own_tokens = 0;                          // response tokens on this rank
    bool all_masked = false;  // every sample was masked, so having no update is not a failure
};

// Throws RewardBroken on all ranks together, and then leaves `state` unchanged.
using Step = std::function<StepResult(int step, TrainerState& state, Updates& updates)>;

// The returned steps keep references to `config`, `models` and `collectives`.
Step make_online_step(const Launch& launch, const Config& config, RankModels& models,
                      Collectives& collectives);
Step make_offline_step(std::vector<Example> examples, const Config& config, RankModels& models,
                       Collectives& collectives);

// Collective. The updates of an offline step on its batch.prompts `rows`.
StepResult train_on_examples(std::span<const Example* const> rows, int step, const Config& config,
                             RankModels& models, Collectives& collectives, Updates& updates);

}  // namespace reins
