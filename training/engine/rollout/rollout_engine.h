// Where responses come from. A response depends on its own request alone, not on the batch around it.
#pragma once

#include <span>
#include <vector>

#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"

namespace reins {

struct Model;
class ValueHead;

struct GenerationRequest {
    Tokens prompt;        // at least one token
    int limit = 0;        // new tokens
    uint64_t stream = 0;  // with the position, the key of its random numbers
};

enum class Finish { End, Stop, Length };  // a stop token, a stop string, the limit
// As in a sample's record.
const char* name_of(Finish finish);

struct Generation {
    Tokens tokens;                // with the one that ended it
    std::vector<float> logprobs;  // at the temperature, over the whole vocabulary
    Finish finish = Finish::Length;
    std::vector<float> entropy;
    std::vector<float> values;  // empty with no value head
    bool was_preempted = false;
};

class RolloutEngine {
public:
    struct Finished {
        int64_t id = 0;
        Generation generation;
    };

    virtual ~RolloutEngine() = default;

    // For the requests from now on. None may be unfinished, and the weights must stay as they are until the
    // next call. `value_head` may be null.
    virtual void take_weights(const Model& policy, const ValueHead* value_head) = 0;
    // Returns the first request's id; the others follow it. Neighbours with the same prompt share its cache.
    // The built-in engine finishes one submission before it starts the next.
    virtual int64_t submit(std::vector<GenerationRequest> requests, const GenerationConfig& config) = 0;
    // Works until some requests have finished. Empty once all have been collected.
    virtual std::vector<Finished> collect() = 0;
};

// Submits the requests to an idle engine, and returns their responses in order.
std::vector<Generation> generate(RolloutEngine& engine, std::vector<GenerationRequest> requests,
                                 const GenerationConfig& config);

}  // namespace reins
