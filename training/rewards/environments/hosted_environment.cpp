#include "rewards/environments/hosted_environment.h"

#include <algorithm>
#include <utility>

namespace reins {

HostedEnvironment::HostedEnvironment(const EnvironmentConfig& config, const PromptMaker& maker,
                                     std::shared_ptr<ToolHost> host)
    : max_turns_(config.max_turns), maker_(maker), host_(std::move(host)) {}

void HostedEnvironment::start(EpisodeId id, const Prompt& prompt) {
    HostedEpisode& episode = episodes_[id] = {};
    episode.prompt = prompt;
    episode.next.episode = id;
    host_->reset(id, reset_row(prompt));
}

void HostedEnvironment::step(EpisodeId id, const PolicyTurn& turn) {
    HostedEpisode& episode = episodes_.at(id);
    episode.turn = turn;
    episode.request = Request::Answer;
    ++episode.turns;
    on_turn(episode);
}

// Some replies only lead to another request, so this may wait several times.
std::vector<Observation> HostedEnvironment::poll(std::chrono::milliseconds patience) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + patience;
    for (bool replied = true; replied && ready_.empty();) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
        const std::vector<HostReply> replies = host_->poll(std::max(left, std::chrono::milliseconds(0)));
        for (const HostReply& reply : replies) receive(reply);
        replied = !replies.empty();
    }
    return std::exchange(ready_, {});
}

void HostedEnvironment::receive(const HostReply& reply) {
    HostedEpisode& episode = episodes_.at(reply.episode);
    const bool raised = reply.failure == "exception";
    if (raised && episode.request == Request::Reset) throw RewardBroken(reply.detail);
    if (episode.request == Request::Finish && (raised || reply.failure.empty())) {
        episode.next.reward = reward(episode, reply);
        episode.next.instance = episode.instance;
        return deliver(episode, Observation::Kind::End);
    }
    if (episode.request == Request::Answer) on_answer(episode, reply);
    if (!reply.failure.empty()) return fail(episode, reply);
    if (episode.request != Request::Reset) return;
    if (const Json instance = reply.value.value("instance", Json()); instance.is_string())
        episode.instance = instance;
    episode.prompt = on_reset(episode, reply.value);
    episode.next.prompt = episode.prompt;
    deliver(episode, Observation::Kind::Prompt);
}

void HostedEnvironment::fail(HostedEpisode& episode, const HostReply& reply) {
    episode.next.finish = reply.failure == "exception" ? "crash" : reply.failure;
    episode.next.cause = reply.detail;
    deliver(episode, Observation::Kind::End);
}

void HostedEnvironment::deliver(HostedEpisode& episode, Observation::Kind kind) {
    episode.next.kind = kind;
    const EpisodeId id = ready_.emplace_back(std::exchange(episode.next, {})).episode;
    episode.next.episode = id;
}

void HostedEnvironment::add_turn(HostedEpisode& episode, Turn turn, int64_t tokens) {
    turn.begin = episode.length;
    turn.end = episode.length += tokens;
    episode.next.turns.push_back(std::move(turn));
}

bool HostedEnvironment::append(HostedEpisode& episode, std::vector<Turn> turns, Tokens tokens) const {
    const int64_t end = episode.length + std::ssize(tokens);
    if (std::ssize(tokens) > episode.turn.budget ||
        std::ssize(episode.prompt.tokens) + end >= maker_.max_positions())
        return false;
    for (Turn& turn : turns) {
        turn.begin = episode.length;
        turn.end = end;
        episode.next.turns.push_back(std::move(turn));
    }
    episode.length = end;
    episode.next.tokens = std::move(tokens);
    return true;
}

void HostedEnvironment::continue_with(HostedEpisode& episode, std::vector<Turn> turns, Tokens tokens) {
    const bool leaves_room = std::ssize(tokens) < episode.turn.budget;
    if (append(episode, std::move(turns), std::move(tokens)) && leaves_room) {
        deliver(episode, Observation::Kind::Continue);
    } else {
        finish(episode, "length");
    }
}

void HostedEnvironment::finish(HostedEpisode& episode, std::string reason) {
    episode.next.finish = std::move(reason);
    episode.request = Request::Finish;
    host_->finish(episode.next.episode);
}

}  // namespace reins
