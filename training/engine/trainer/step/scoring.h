// The reward phase of a rollout. A rank scores whole groups, whichever ranks generated them.
#pragma once

#include <future>

#include "engine/distributed/collectives.h"
#include "engine/trainer/step/experience.h"
#include "engine/trainer/step/rollout_plan.h"
#include "schema/records/records.h"

namespace reins {

// Adds to `own` the scores of this rank's share of the groups, or else why a reward is broken. `records` are
// those of `own.samples`; the rewards see exactly their text. Where the work is a server's, it goes on in
// the background until the returned future is ready.
[[nodiscard]] std::future<void> score_share(const std::vector<SampleRecord>& records, const RolloutPlan& plan,
                                            const GenerationConfig& generation, const Tokenizer& tokenizer,
                                            RewardSet& rewards, Collectives& collectives, Experiences& own);

// After the exchange, gives each sample its scores and the reward that it learns from. This and the next
// throw RewardBroken on all ranks alike.
void hand_out_scores(Experiences& all, const GenerationConfig& generation);
// judge_failures() over all that a step has scored so far.
std::vector<std::string> judge_scores(const std::vector<Experience>& samples, const Config& config,
                                      int group_size);

}  // namespace reins
