// From prompts to scored samples: each rank generates and scores its slice, and the results are all-gathered.
#pragma once

#include "schema/records/records.h"

#include "engine/distributed/collectives.h"
#include "engine/trainer/models.h"
#include "engine/trainer/step/experience.h"
#include "engine/trainer/step/rollout_plan.h"

namespace reins {

struct RolloutResult {
    Experiences all;
    IndexRange local;
    std::vector<SampleRecord> records;  // for `local`, without the fields that scoring and training add

    // The records, with the current scores and advantages of this rollout's `samples`.
    std::vector<SampleRecord> completed_records(std::span<const Experience> samples,
                                                const Config& config) const;
};

// The episodes of a rollout that this rank plays.
IndexRange generated_slice(int64_t groups, int group_size, const Config& config,
                           const Collectives& collectives);

// Scores nothing if `config` has no rewards. If a reward or the environment breaks, throws RewardBroken on
// all ranks together.
RolloutResult roll_out(const RolloutPlan& plan, const Config& config, RankModels& models,
                       Collectives& collectives);

}  // namespace reins
