// The one form of a sample, for every algorithm: its tokens, which of them count, and its turns.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "formats/tokenizers/tokenizer.h"
#include "schema/records/turns.h"

namespace reins {

// A reward model scores an entire text. So its trajectories have all tokens in `response`, and nothing else.
struct Trajectory {
    Tokens prompt;    // at least one token
    Tokens response;  // every token after the prompt, the environment's too
    // One for each response token: whether it has a loss, a KL and an advantage. At least one is set, unless
    // the episode failed before the policy's first turn.
    std::vector<bool> loss_mask;
    // One for each token that the policy sampled. Empty for a text from the data.
    std::vector<float> sampler_logprobs;
    std::vector<Turn> turns;  // empty unless the sample is an episode in the configuration's `environment`

    int64_t length() const { return std::ssize(prompt) + std::ssize(response); }
    // The number of tokens that have a loss. In a generated sample, the policy sampled exactly those.
    int64_t loss_tokens() const { return std::count(loss_mask.begin(), loss_mask.end(), true); }
    // The prompt and the response.
    Tokens tokens() const;
    // The tokens that have a loss.
    Tokens targets() const;
    // From one value for each token that has a loss to one for each response token, with 0 for the others. An
    // empty list stays empty.
    template <typename Value>
    std::vector<Value> with_masked_tokens(const std::vector<Value>& values) const {
        std::vector<Value> all(values.empty() ? 0 : loss_mask.size());
        for (size_t i = 0, next = 0; i < all.size(); ++i) {
            if (loss_mask[i]) all[i] = values.at(next++);
        }
        return all;
    }
};

using Trajectories = std::span<const Trajectory* const>;

// A trajectory in which every response token has a loss.
Trajectory single_turn(Tokens prompt, Tokens response);

}  // namespace reins
