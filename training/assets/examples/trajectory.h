// The one form of a sample, for every algorithm: its tokens, which of them count, and its turns.
#pragma once

#include <vector>

#include "formats/tokenizers/tokenizer.h"
#include "schema/records/turns.h"

namespace reins {

struct Trajectory {
    Tokens prompt;    // at least one token
    Tokens response;  // every token after the prompt, the environment's too
    // One for each response token: whether it has a loss, a KL and an advantage. At least one is set.
    std::vector<bool> loss_mask;
    // One for each token that the policy sampled. Empty for a text from the data.
    std::vector<float> sampler_logprobs;
    std::vector<Turn> turns;  // empty unless the sample is an episode in the configuration's `environment`
};

}  // namespace reins
