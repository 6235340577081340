// Finds related samples: by group, pair, pass, step or prompt.
#pragma once

#include "analysis/index/sample_index.h"

namespace reins::index {

// The samples with the same step, split, set, group and pass, including `sample`.
SampleNumbers group_of(const Catalog& catalog, SampleNumber sample);
// The other sample of a preference pair.
std::optional<SampleNumber> partner_of(const Catalog& catalog, SampleNumber sample);
std::optional<SampleNumber> other_pass_of(const SampleIndex& index, SampleNumber sample);

struct Extremes {
    std::optional<SampleNumber> best;
    std::optional<SampleNumber> worst;
};
// The best and worst training samples of a step, by the run's measure. Step 0 has no training samples, so it
// uses the eval samples that are in no named set.
Extremes extremes_of(const Catalog& catalog, int step);

struct FollowedPrompt {
    SampleNumber first_sample = 0;
    int64_t samples = 0;
    int first_step = 0;
    int last_step = 0;
    double first_reward = NAN;
    double last_reward = NAN;
};
// One entry per prompt of each set, in order of appearance. Skips second passes, whose prompts are generated.
std::vector<FollowedPrompt> prompts_among(const Catalog& catalog, const SampleNumbers& samples);

struct ResponsePair {
    uint64_t key = 0;  // the same if `a` and `b` are swapped
    SampleNumber a = 0;
    SampleNumber b = 0;
};
// Pairs of different generated responses to one prompt: from one group, or with `across_steps` from two
// steps. No sample is in two pairs.
std::vector<ResponsePair> pairs_among(const Catalog& catalog, const SampleNumbers& samples, bool across_steps,
                                      uint64_t seed);

}  // namespace reins::index
