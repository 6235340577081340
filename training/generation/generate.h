// Batched generation. A response depends on its own request alone, not on the batch around it.
#pragma once

#include "contract/config.h"
#include "models/model.h"

namespace reins {

struct GenerationRequest {
    Tokens prompt;
    int limit = 0;        // new tokens
    uint64_t stream = 0;  // with the position, the key of its random numbers
};

enum class Finish { End, Stop, Length };  // a stop token, a stop string, the limit

struct Generation {
    Tokens tokens;                // with the one that ended it
    std::vector<float> logprobs;  // at the temperature, over the whole vocabulary
    Finish finish = Finish::Length;
};

std::vector<Generation> generate(const Model& model, const Tokenizer& tokenizer,
                                 const GenerationConfig& config, std::span<const GenerationRequest> requests);

}  // namespace reins
