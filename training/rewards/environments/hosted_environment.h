// What tools and agents share: waiting for the host, the token budget, and episodes that fail.
#pragma once

#include <map>

#include "rewards/environments/environment.h"
#include "rewards/environments/tool_host.h"

namespace reins {

class HostedEnvironment : public Environment {
public:
    HostedEnvironment(const EnvironmentConfig& config, const PromptMaker& maker,
                      std::shared_ptr<ToolHost> host);

    void seed(EpisodeId id, uint64_t seed) final { host_->seed(id, seed); }
    void start(EpisodeId id, const Prompt& prompt) final;
    void step(EpisodeId id, const PolicyTurn& turn) final;
    std::vector<Observation> poll(std::chrono::milliseconds patience) final;
    bool continues() const final { return true; }
    std::string slowest_tool() const final { return host_->slowest_tool(); }

protected:
    enum class Request { Reset, Answer, Finish };

    struct HostedEpisode {
        Prompt prompt;
        Request request = Request::Reset;  // that the host is working on
        std::string instance;
        Json context;  // the subclass's own
        int turns = 0;
        int64_t length = 0;  // of the response so far
        PolicyTurn turn;     // the latest
        Observation next;    // being assembled
    };

    virtual Json reset_row(const Prompt& prompt) const = 0;
    // Returns the prompt of the episode, from the value of the host's reply to reset().
    virtual Prompt on_reset(HostedEpisode& episode, const Json& value) = 0;
    // Calls add_turn() with the policy's message, and then asks the host for an answer or calls finish().
    virtual void on_turn(HostedEpisode& episode) = 0;
    // Calls continue_with() or finish(), unless the reply is a failure.
    virtual void on_answer(HostedEpisode& episode, const HostReply& reply) = 0;
    virtual std::optional<Score> reward(const HostedEpisode& episode, const HostReply& finished) const = 0;

    // Adds a turn that spans the next `tokens` tokens.
    static void add_turn(HostedEpisode& episode, Turn turn, int64_t tokens);
    // Appends the environment's turns and their tokens, and returns true, if they fit the budget and the
    // context.
    bool append(HostedEpisode& episode, std::vector<Turn> turns, Tokens tokens) const;
    // Appends them, and lets the policy take another turn. Ends the episode if there is no room for one.
    void continue_with(HostedEpisode& episode, std::vector<Turn> turns, Tokens tokens);
    void finish(HostedEpisode& episode, std::string reason = "");
    bool is_last_turn(const HostedEpisode& episode) const { return episode.turns == max_turns_; }

    const PromptMaker& maker() const { return maker_; }
    ToolHost& host() const { return *host_; }

private:
    void receive(const HostReply& reply);
    void fail(HostedEpisode& episode, const HostReply& reply);
    void deliver(HostedEpisode& episode, Observation::Kind kind);

    std::optional<int> max_turns_;
    const PromptMaker& maker_;
    std::shared_ptr<ToolHost> host_;
    std::map<EpisodeId, HostedEpisode> episodes_;
    std::vector<Observation> ready_;
};

}  // namespace reins
