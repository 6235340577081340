// Runs the user's tools, environments and agents in Python processes. It deals in JSON, and knows no tokens.
#pragma once

#include <chrono>
#include <memory>

#include "rewards/reward.h"
#include "schema/replies/tools_reply.h"

namespace reins {

struct HostReply {
    int64_t episode = 0;
    // reset: {"observation": text or null, "tools": [schemas], "instance"}.
    // call: [{"name", "content", "seconds", "failure", "truncated"}], one for each call that was made, also
    //     after a timeout or a crash. Async calls come last, as in TRL. A list is in `items` too.
    // agent_step: {"feedback", "reward", "done", "seconds", "truncated", "logs"}.
    // finish: {"reward": a number, or null for an agent or without get_reward()}.
    Json value;
    std::string failure;  // empty, or "exception", "timeout" or "crash" if the episode cannot go on
    std::string detail;   // the cause, with any traceback
};

class ToolHost {
public:
    virtual ~ToolHost() = default;

    // Before reset(): seeds the episode's `random`, NumPy and torch, which are otherwise seeded at random.
    virtual void seed(int64_t /*episode*/, uint64_t /*seed*/) {}

    // None of these four waits. Each gets one HostReply from a later poll().
    // `row` has TRL's keyword arguments, or an agent's {"observation", "label"}.
    virtual void reset(int64_t episode, const Json& row) = 0;
    // `calls` is one turn's [{"name", "arguments"}].
    virtual void call(int64_t episode, const Json& calls) = 0;
    // `state` is {"observation_text", "action_text", "label"}.
    virtual void agent_step(int64_t episode, const Json& state) = 0;
    virtual void finish(int64_t episode) = 0;

    virtual std::vector<HostReply> poll(std::chrono::milliseconds patience) = 0;
    virtual void release() = 0;  // all episodes, and drops the replies that are still due
    virtual std::string slowest_tool() const = 0;
    virtual const ToolsReply& description() const = 0;
};

// Returns once the file has been imported. Throws InputError or RewardBroken.
std::unique_ptr<ToolHost> make_tool_host(const EnvironmentConfig& config, const RewardContext& context);

// What a file offers, from its source alone: nothing in it is run.
ToolFileReply list_tool_file(const fs::path& file, const std::string& interpreter);

}  // namespace reins
