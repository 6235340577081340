// Recomputes samples' total rewards from their recorded named rewards, as the trainer combines them.
#pragma once

#include "analysis/index/sample_index.h"
#include "schema/config/config.h"

namespace reins::index {

// One for each of `samples`, which must ascend. NaN if the sample would be dropped from training, and empty
// if its record lacks one of the rewards. Call it within SampleIndex::read().
std::vector<std::optional<double>> recorded_totals(const SampleIndex& index, const SampleNumbers& samples,
                                                   std::vector<RewardConfig> rewards);

}  // namespace reins::index
