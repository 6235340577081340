// From prompts to scored samples: each rank generates and scores its share, and all exchange the results.
#pragma once

#include "schema/records/records.h"

#include "engine/distributed/collectives.h"
#include "engine/trainer/models.h"
#include "engine/trainer/step/experience.h"
#include "engine/trainer/step/rollout_plan.h"

namespace reins {

struct RolloutResult {
    Experiences all;
    Share mine;
    std::vector<SampleRecord> records;  // of `mine`, without what scoring and training add

    // The records as lines, with the scores and advantages that this rollout's `samples` have by now.
    std::string record_lines(std::span<const Experience> samples, const Config& config) const;
};

// With no rewards in `config`, nothing is scored. Throws RewardBroken on all ranks alike.
RolloutResult roll_out(const RolloutPlan& plan, const Config& config, Actors& actors,
                       Collectives& collectives);

}  // namespace reins
