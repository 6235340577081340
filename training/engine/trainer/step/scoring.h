// The reward phase of a rollout. A rank scores complete groups, whichever ranks generated them.
#pragma once

#include <future>

#include "engine/distributed/collectives.h"
#include "engine/trainer/step/experience.h"
#include "engine/trainer/step/rollout_plan.h"

namespace reins {

// By the sample's place in the whole rollout.
using RewardInputs = std::map<int64_t, RewardInput>;

// A reward can reach an episode's instance only on the rank that holds it, so that rank plays the whole
// group.
inline bool generates_whole_groups(const Config& config) {
    return config.environment && config.environment->has_instances();
}

// Scores this rank's slice of the groups, and stores the scores, or a broken reward's error, in `own`.
// `inputs` are of the samples that this rank generated. With remote rewards, scoring continues in the
// background until the returned future is ready.
[[nodiscard]] std::future<void> score_local_groups(RewardInputs inputs, const RolloutPlan& plan,
                                                   const Config& config, RewardSet& rewards,
                                                   Collectives& collectives, Experiences& own);

// After the all-gather, assigns each sample its scores and its training reward.
void assign_scores(Experiences& all, const GenerationConfig& generation);
// The scores that a sample trains on: its own, or else those of its episode's scored sample.
const Scores& training_scores(const std::vector<Experience>& samples, size_t index,
                              const GenerationConfig& generation);
// Checks everything that the step has scored so far for reward failures, and returns the warnings. Throws
// RewardBroken on all ranks together.
std::vector<std::string> check_step_scores(const std::vector<Experience>& samples, const Config& config,
                                           int group_size);

}  // namespace reins
