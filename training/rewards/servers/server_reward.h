// What the rewards that ask a server share: batches, retries, back-off and the rate limit.
#pragma once

#include <deque>

#include "rewards/reward.h"
#include "rewards/servers/post_pool.h"

namespace reins {

// Thrown by a protocol. `what` completes "The reply ...".
struct MalformedReply : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class ServerReward : public Reward {
public:
    std::vector<Score> score(std::span<const RewardInput> inputs) override;

protected:
    // Reaches no server. `own_fields` are those of a request that the reward's `arguments` may not replace.
    ServerReward(RewardConfig config, const RewardPlace& place, const Endpoint& endpoint, size_t batch,
                 const std::vector<std::string>& own_fields);

    virtual Json request_for(std::span<const RewardInput> inputs) const = 0;
    // One for each input. Throws MalformedReply or Json::exception.
    virtual std::vector<Score> scores_in(const Json& reply, std::span<const RewardInput> inputs) = 0;

    const RewardConfig& config() const { return config_; }

private:
    using Clock = std::chrono::steady_clock;

    struct Request {
        size_t first = 0;  // of the inputs
        size_t count = 0;
        int failures = 0;
        Clock::time_point not_before;
    };

    // One call of score().
    struct Round {
        std::span<const RewardInput> inputs;
        std::vector<Score> scores;
        std::deque<Request> waiting;
        std::map<size_t, Request> sent;  // by their first input
        // Since the last request that the server dealt with.
        size_t failures_in_a_row = 0;
        Clock::time_point failing_since;

        void fail(const Request& request, const std::string& why);
    };

    // Gives how long nothing more can be sent.
    Clock::duration send_what_is_due(Round& round);
    void take_reply(Round& round, const PostReply& reply);
    void take_scores(Round& round, const Request& request, const std::string& body);
    void take_failure(Round& round, Request request, const PostReply& reply);
    bool seems_down(const Round& round) const;

    RewardConfig config_;
    std::string address_;  // for messages
    size_t batch_;
    size_t concurrency_;
    int retries_;
    Clock::duration interval_{0};  // between this rank's requests
    Clock::duration offset_{0};    // of its first in a round, so that the ranks take turns
    Clock::time_point next_start_;
    PostPool pool_;
};

}  // namespace reins
