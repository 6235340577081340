// From prompts to scored samples: each rank generates and scores its share, and all exchange the results.
#pragma once

#include "contract/records.h"
#include "data/prompts.h"
#include "distributed/collectives.h"
#include "rank/actors.h"
#include "rank/experience.h"

namespace reins {

// The values are part of the samples' random keys.
enum class Split : uint64_t { Train = 0, Eval = 1 };

struct RolloutPlan {
    Split split = Split::Train;
    int step = 0;
    std::vector<const UsableRow*> rows;  // of all ranks
    int samples_per_prompt = 1;
};

struct RolloutResult {
    Experiences all;
    Share mine;
    std::vector<SampleRecord> records;  // of `mine`, without what scoring and training add
    std::vector<std::string> warnings;

    // The records as lines, with the scores and the advantages that the samples have by now.
    std::string record_lines(const std::vector<RewardConfig>& rewards) const;
};

// Throws RewardBroken on all ranks alike.
RolloutResult roll_out(const RolloutPlan& plan, const Config& config, const PromptMaker& maker,
                       Actors& actors, Collectives& collectives);

}  // namespace reins
