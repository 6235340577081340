// The interface for generating responses. A response depends only on its own request, and not on the rest of
// the batch.
#pragma once

#include <span>
#include <vector>

#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"

namespace reins {

struct Model;
class ValueHead;

struct GenerationRequest {
    Tokens prompt;  // at least one token
    int max_new_tokens = 0;
    uint64_t seed = 0;  // with the token's position, determines its random numbers
};

enum class FinishReason { End, Stop, Length };  // a stop token, a stop string, max_new_tokens
// The name used in sample records.
const char* name_of(FinishReason finish);

struct Generation {
    Tokens tokens;                // including the token that ended it
    std::vector<float> logprobs;  // with the temperature applied, but not top-k or top-p
    FinishReason finish = FinishReason::Length;
    std::vector<float> entropy;
    std::vector<float> values;  // empty without a value head
    bool was_preempted = false;
};

class RolloutEngine {
public:
    struct Finished {
        int64_t id = 0;
        Generation generation;
    };

    virtual ~RolloutEngine() = default;

    // Sets the weights for later requests. No request may be unfinished, and the weights must not change
    // until the next call. `value_head` may be null.
    virtual void set_weights(const Model& policy, const ValueHead* value_head) = 0;
    // Returns the first request's id; the others get consecutive ids. Adjacent requests with the same prompt
    // share its KV cache. The built-in engine finishes one submission before it starts the next.
    virtual int64_t submit(std::vector<GenerationRequest> requests, const GenerationConfig& config) = 0;
    // Runs until at least one request has finished. Returns nothing once all have been collected.
    virtual std::vector<Finished> collect() = 0;
};

// Submits the requests to an idle engine, and returns their responses in order.
std::vector<Generation> generate(RolloutEngine& engine, std::vector<GenerationRequest> requests,
                                 const GenerationConfig& config);

}  // namespace reins
