// Base class of the rewards that call a server: batching, retries, back-off and the rate limit.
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
    // Does not contact the server. `reserved_fields` are the request fields that the reward's `arguments` may
    // not replace.
    ServerReward(RewardConfig config, const RewardContext& context, const Endpoint& endpoint, size_t batch,
                 const std::vector<std::string>& reserved_fields);

    virtual Json request_for(std::span<const RewardInput> inputs) const = 0;
    // One score for each input. Throws MalformedReply or Json::exception.
    virtual std::vector<Score> parse_scores(const Json& reply, std::span<const RewardInput> inputs) = 0;

    const RewardConfig& config() const { return config_; }

private:
    using Clock = std::chrono::steady_clock;

    struct Request {
        size_t first = 0;  // index into the inputs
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
        // Since the last request that the server handled.
        size_t consecutive_failures = 0;
        Clock::time_point failing_since;

        void fail(const Request& request, const std::string& why);
    };

    // Returns how long to wait before more can be sent.
    Clock::duration send_due_requests(Round& round);
    void handle_reply(Round& round, const PostReply& reply);
    void handle_scores(Round& round, const Request& request, const std::string& body);
    void handle_failure(Round& round, Request request, const PostReply& reply);
    bool seems_down(const Round& round) const;

    RewardConfig config_;
    std::string address_;  // for messages
    size_t batch_;
    size_t concurrency_;
    int retries_;
    Clock::duration interval_{0};  // between this rank's requests
    Clock::duration offset_{0};  // delays this rank's first request in a round, so that the ranks take turns
    Clock::time_point next_start_;
    PostPool pool_;
};

}  // namespace reins
