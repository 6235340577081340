// Finds phrases that became more frequent during training, and how they are rewarded.
#pragma once

#include "analysis/index/sample_index.h"
#include "schema/replies/request_fields.h"

namespace reins::index {

// An unbounded `early` or `late` defaults to the first or last samples. The cost does not grow with the
// number of samples.
RisingReply rising_phrases(const SampleIndex& index, const SampleNumbers& samples, Range early, Range late,
                           size_t limit);

}  // namespace reins::index
