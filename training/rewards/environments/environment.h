// What answers the policy's turns, in tokens. Episodes advance independently, and only poll() waits.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "assets/examples/prompt_maker.h"
#include "rewards/reward.h"
#include "schema/records/turns.h"

namespace reins {

class ToolHost;

using EpisodeId = int64_t;

struct PolicyTurn {
    Tokens tokens;       // as sampled, with the token that ended them
    std::string finish;  // "end", "stop" or "length"
    int budget = 0;      // the tokens that the sample may still grow by, after these
};

// The answer to start() or step().
struct Observation {
    enum class Kind {
        Prompt,    // begins a sample from `prompt`: the first one, or that of a second pass
        Continue,  // appends `tokens` to the sample, and the policy takes another turn
        End,
    };

    EpisodeId episode = 0;
    Kind kind = Kind::End;
    Prompt prompt;
    Tokens tokens;  // may be set with End too
    // The policy's turn as parsed, then the results, with their spans in the response.
    std::vector<Turn> turns;
    // With End: the sample's `finish` if it is not that of its last turn: "max_turns", "length" for a result
    // that did not fit, "timeout" or "crash".
    std::string finish;
    // With End: what get_reward() returned, or the sum of an agent's rewards.
    std::optional<Score> reward;
    // With End: for RewardInput::environment. Valid until ToolHost::release().
    std::string instance;
    std::string cause;                    // with End: why it timed out or crashed, with any traceback
    Json first_columns = Json::object();  // with End: added to the columns of the episode's first sample
};

class Environment {
public:
    virtual ~Environment() = default;

    // Before start(): keys any random numbers that the episode draws.
    virtual void seed(EpisodeId /*episode*/, uint64_t /*seed*/) {}
    // start() and step() each get one Observation from a later poll(). `prompt` is the row's, without tools.
    virtual void start(EpisodeId episode, const Prompt& prompt) = 0;
    virtual void step(EpisodeId episode, const PolicyTurn& turn) = 0;
    // Waits up to `patience` for the first observation. Throws RewardBroken if no episode can work.
    virtual std::vector<Observation> poll(std::chrono::milliseconds patience) = 0;

    // Whether it can answer with Continue, so that a sequence should keep its cache.
    virtual bool continues() const = 0;
    // The tool whose call has been running longest, or "".
    virtual std::string slowest_tool() const = 0;
};

// The environment that `config` describes: tools, an agent, a second pass, or a single turn. Keeps a
// reference to `maker`. `host` is null without `config.environment`. The host's owner releases the episodes
// once they are scored, and before another environment uses the host.
std::unique_ptr<Environment> make_environment(const Config& config, const PromptMaker& maker,
                                              std::shared_ptr<ToolHost> host);

}  // namespace reins
