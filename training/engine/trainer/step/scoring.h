// The reward phase of a rollout. A rank scores complete groups, whichever ranks generated them.
#pragma once

#include <future>

#include "engine/distributed/collectives.h"
#include "engine/trainer/step/experience.h"
#include "engine/trainer/step/rollout_plan.h"
#include "schema/records/records.h"

namespace reins {

// Scores this rank's slice of the groups, and stores the scores, or a broken reward's error, in `own`.
// `records` belong to `own.samples`, and the rewards see exactly their text. With remote rewards, scoring
// continues in the background until the returned future is ready.
[[nodiscard]] std::future<void> score_local_groups(const std::vector<SampleRecord>& records,
                                                   const RolloutPlan& plan,
                                                   const GenerationConfig& generation,
                                                   const Tokenizer& tokenizer, RewardSet& rewards,
                                                   Collectives& collectives, Experiences& own);

// After the all-gather, assigns each sample its scores and its training reward. This function and the next
// throw RewardBroken on all ranks together.
void assign_scores(Experiences& all, const GenerationConfig& generation);
// Checks everything that the step has scored so far for reward failures, and returns the warnings.
std::vector<std::string> check_step_scores(const std::vector<Experience>& samples, const Config& config,
                                           int group_size);

}  // namespace reins
