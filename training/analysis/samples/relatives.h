// Samples that belong together: by group, pair, pass, step or prompt.
#pragma once

#include "analysis/index/sample_index.h"

namespace reins::index {

// Those of its step, split, set, group and pass, itself included.
SampleNumbers group_of(const Catalog& catalog, SampleNumber sample);
// The other text of its pair.
std::optional<SampleNumber> partner_of(const Catalog& catalog, SampleNumber sample);
std::optional<SampleNumber> other_pass_of(const SampleIndex& index, SampleNumber sample);

struct Extremes {
    std::optional<SampleNumber> best;
    std::optional<SampleNumber> worst;
};
// By the run's measure, of the training samples; at step 0, which has none, of those held out in no named
// set.
Extremes extremes_of(const Catalog& catalog, int step);

struct FollowedPrompt {
    SampleNumber first_sample = 0;
    int64_t samples = 0;
    int first_step = 0;
    int last_step = 0;
    double first_reward = NAN;
    double last_reward = NAN;
};
// One for each prompt text of each set, in order of appearance. Second passes have prompts of their own
// making, and are left out.
std::vector<FollowedPrompt> prompts_among(const Catalog& catalog, const SampleNumbers& samples);

struct ResponsePair {
    uint64_t key = 0;  // the same whichever side each is on
    SampleNumber a = 0;
    SampleNumber b = 0;
};
// Different generated responses to one prompt: of one group, or else of two steps. No sample is in two.
std::vector<ResponsePair> pairs_among(const Catalog& catalog, const SampleNumbers& samples, bool across_steps,
                                      uint64_t seed);

}  // namespace reins::index
