// Compares the recorded groups under the run's reward weights and under other weights. It calls no reward.
#pragma once

#include "analysis/index/sample_index.h"
#include "schema/replies/reweight_reply.h"

namespace reins::index {

// Counts the training groups that have a sample in `selected`, which must ascend. Call it within
// SampleIndex::read(). Throws InputError.
ReweightReply reweight_groups(const SampleIndex& index, const SampleNumbers& selected,
                              const ReweightRequest& request);

}  // namespace reins::index
