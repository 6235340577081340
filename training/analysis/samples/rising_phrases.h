// Finds phrases that became more frequent during training, and how they are rewarded.
#pragma once

#include "analysis/index/sample_index.h"
#include "analysis/samples/request_fields.h"

namespace reins::index {

struct RisingPhrase {
    std::string text;
    double early = 0;
    double late = 0;
    double reward_with = NAN;
    double reward_without = NAN;
    SampleNumber example = 0;
};

struct StepWindow {
    int first_step = 0;
    int last_step = 0;
    int64_t samples = 0;
    int64_t read = 0;
};

struct RisingPhrases {
    std::vector<RisingPhrase> phrases;  // the greatest rise first
    std::optional<StepWindow> early;    // both are nullopt unless both have samples
    std::optional<StepWindow> late;
};

// An unbounded `early` or `late` defaults to the first or last samples. The cost does not grow with the
// number of samples.
RisingPhrases rising_phrases(const SampleIndex& index, const SampleNumbers& samples, Range early, Range late,
                             size_t limit);

}  // namespace reins::index
