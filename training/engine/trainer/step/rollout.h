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

// Fills in the reference's logprobs and the critic's values. Also computes the policy's outputs, unless the
// samples have them from the sampler and those can be reused. The caller must call Lockstep::finish().
void add_logprobs(std::vector<Experience>& samples, const Config& config, const RankModels& models,
                  bool with_critic);

// Scores nothing if `config` has no rewards. Throws RewardBroken on all ranks together.
RolloutResult roll_out(const RolloutPlan& plan, const Config& config, RankModels& models,
                       Collectives& collectives);

}  // namespace reins
