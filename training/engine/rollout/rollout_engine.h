// The interface for generating responses. A response depends only on its own request, and not on the rest of
// the batch.
#pragma once

#include <chrono>
#include <memory>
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
    uint64_t seed = 0;         // with the token's index in the turn, determines its random numbers
    bool keeps_cache = false;  // after a turn, the sequence is parked until resume() or release()
};

// The next turn of a parked sequence.
struct Continuation {
    Tokens appended;  // follow the last sampled token; may be empty
    int max_new_tokens = 0;
    uint64_t seed = 0;
};

// Upper bounds on a sequence that a session may be given, which size its KV pool.
struct SequenceBounds {
    int64_t prompt_tokens = 0;
    int64_t response_tokens = 0;  // of all its turns, and all that is appended between them
    bool shares_prompt = false;   // it is known to have the same prompt as the one before it
    bool keeps_cache = false;
};
std::vector<SequenceBounds> bounds_of(std::span<const GenerationRequest> requests);

enum class FinishReason { End, Stop, Length };  // a stop token, a stop string, max_new_tokens
// The name used in sample records.
const char* name_of(FinishReason finish);

// One turn. min_new_tokens and stop strings apply to each turn separately.
struct Generation {
    Tokens tokens;                // including the token that ended it
    std::vector<float> logprobs;  // with the temperature applied, but not top-k or top-p
    FinishReason finish = FinishReason::Length;
    std::vector<float> entropy;
    std::vector<float> values;  // empty without a value head
    bool was_preempted = false;
};

// Sequences that are generated with the same weights and settings. They join, park and leave at any time
// between two bursts. Destroying the session drops them all, and frees their cache.
class RolloutSession {
public:
    struct Finished {
        int64_t id = 0;
        Generation generation;
    };

    virtual ~RolloutSession() = default;

    // Returns the sequence's id: 0, then 1, and so on. Sequences with the same prompt share its cache,
    // whenever they are submitted. Each must stay within one of the session's bounds.
    virtual int64_t submit(GenerationRequest request) = 0;
    // A parked sequence keeps its cache unless the pool is full, and takes no part in decoding.
    virtual void resume(int64_t id, Continuation continuation) = 0;
    virtual void release(int64_t id) = 0;

    // Whether a turn is unfinished.
    virtual bool is_busy() const = 0;
    // Decodes a few tokens, and returns the turns that finished, often none. Does nothing unless busy.
    virtual std::vector<Finished> run_burst() = 0;
    // Call this before waiting for anything else, and wait no longer than it returns: not at all while busy,
    // and at most `patience`. It serves the other ranks if their decoding needs this rank's shards.
    virtual std::chrono::milliseconds idle(std::chrono::milliseconds patience) = 0;
    // The tokens that have gone through the model, without those discarded after the end of a turn.
    virtual int64_t computed_tokens() const = 0;
};

class RolloutEngine {
public:
    virtual ~RolloutEngine() = default;

    // Sets the weights for later sessions, during which they must not change. `value_head` may be null.
    virtual void set_weights(const Model& policy, const ValueHead* value_head) = 0;
    // One session at a time, which must not outlive the engine. `bounds` may be empty.
    virtual std::unique_ptr<RolloutSession> start(std::span<const SequenceBounds> bounds,
                                                  const GenerationConfig& config) = 0;
};

// Generates one turn for each request in a session of its own, and returns them in order.
std::vector<Generation> generate(RolloutEngine& engine, std::vector<GenerationRequest> requests,
                                 const GenerationConfig& config);

}  // namespace reins
