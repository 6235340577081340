#include "control/ranks/health.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "schema/ranks/collective_mismatch.h"

namespace reins {
namespace {

constexpr double kSilentAfter = 5;
constexpr double kStartWithin = 60;  // LibTorch may load from a cold disk before the first heartbeat
constexpr double kWaitingAfter = 1;
constexpr double kWaitForRootCause = 2;
constexpr double kWaitForExit = 30;
constexpr double kMissesHeartbeatsAfter = 1;

bool lost_peer(const RankObservation& rank) {
    return rank.failure && rank.failure->kind == RankFailure::Kind::PeerLost;
}

// "the reward phase, in the reward \"judge\""
std::string describe_phase(const Heartbeat& heartbeat) {
    if (!heartbeat.tool.empty()) return fmt::format("the tools phase, waiting for \"{}\"", heartbeat.tool);
    // A reward server may be scoring concurrently with the reference's forward pass.
    const bool in_reward = !heartbeat.reward.empty() && heartbeat.phase != "reference";
    return fmt::format("the {} phase{}", heartbeat.phase,
                       in_reward ? fmt::format(", in the reward \"{}\"", heartbeat.reward) : "");
}

std::string cause_of_death(int rank, const RankObservation& observed, bool keeps_logs) {
    if (observed.failure) {
        return fmt::format("Rank {} failed in the {} phase: {}", rank, observed.failure->phase,
                           observed.failure->text);
    }
    const std::string see_log = keeps_logs ? fmt::format(" See logs/rank-{}.log.", rank) : "";
    const int status = observed.crash ? observed.crash->signal : observed.exit_status.value_or(0);
    if (!WIFSIGNALED(status)) {
        return fmt::format("Rank {} exited with status {} in {}.{}", rank, WEXITSTATUS(status),
                           describe_phase(observed.heartbeat), see_log);
    }
    const int signal = WTERMSIG(status);
    const char* name = sigabbrev_np(signal);
    return fmt::format("Rank {} was killed by SIG{} (signal {}) in {}.{}", rank, name != nullptr ? name : "",
                       signal, describe_phase(observed.heartbeat),
                       signal == SIGKILL ? " If nobody killed it, the machine ran out of memory. " +
                                               memory_advice(observed.heartbeat.phase)
                                         : see_log);
}

std::string describe_unhealthy(const std::vector<int>& ranks, bool silent, const Heartbeat& first,
                               const std::string& about_others) {
    const std::vector<int> rest(ranks.begin() + 1, ranks.end());
    return fmt::format("Rank {} {} in {}.{}{}", ranks.front(),
                       silent ? "has gone silent, frozen or suspended," : "is alive but makes no progress",
                       describe_phase(first),
                       rest.empty() ? "" : fmt::format(" The same applies to {}.", name_ranks(rest)),
                       about_others);
}

bool write_is_stalled(const RankObservation& rank, const HealthConfig& config, double now) {
    return rank.last_save_progress && now - *rank.last_save_progress > config.stall_seconds;
}

RankState state_of(const RankObservation& rank, const HealthConfig& config, double now, bool others_work) {
    if (rank.ended) return RankState::Dead;
    if (now - rank.last_message > (rank.has_sent_message ? kSilentAfter : kStartWithin))
        return RankState::Silent;
    if (write_is_stalled(rank, config, now)) return RankState::Stalled;
    const double idle = now - rank.last_progress;
    if (rank.has_reported || !rank.heartbeat.collective.empty()) {
        return others_work && idle > kWaitingAfter ? RankState::Waiting : RankState::Ok;
    }
    return rank.has_sent_message && idle > config.stall_seconds ? RankState::Stalled : RankState::Ok;
}

// When one rank dies the others lose their connections. A lost connection counts as the cause only if no
// other cause appears.
std::optional<int> root_cause(const std::vector<RankObservation>& ranks, double now) {
    std::optional<int> first;
    const auto order = [&](int rank) { return std::pair(lost_peer(ranks[rank]), *ranks[rank].ended); };
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
        if (ranks[rank].ended && (!first || order(rank) < order(*first))) first = rank;
    }
    if (!first || !lost_peer(ranks[*first])) return first;
    // A killed rank's connections break at once, but it exits only after releasing its GPU.
    const bool one_may_be_dying = std::ranges::any_of(ranks, [&](const RankObservation& rank) {
        return !rank.ended && now - rank.last_message > kMissesHeartbeatsAfter;
    });
    return one_may_be_dying || now - *ranks[*first].ended < kWaitForRootCause ? std::nullopt : first;
}

}  // namespace

HealthVerdict diagnose_ranks(const std::vector<RankObservation>& ranks, const HealthConfig& config,
                             double now, bool keeps_logs) {
    HealthVerdict verdict;
    const bool has_pending_work = !std::ranges::all_of(ranks, &RankObservation::has_reported);
    for (const RankObservation& rank : ranks)
        verdict.states.push_back(state_of(rank, config, now, has_pending_work));

    if (const auto rank = root_cause(ranks, now)) {
        const RankObservation& observed = ranks[*rank];
        verdict.diagnosis = {.rank = *rank,
                             .text = cause_of_death(*rank, observed, keeps_logs),
                             .stack = observed.crash ? observed.crash->stack : observed.stack};
        if (const auto& failure = observed.failure;
            failure && failure->kind == RankFailure::Kind::CollectiveMismatch)
            verdict.diagnosis = {
                failure->outlier_rank >= 0 ? std::optional(failure->outlier_rank) : std::nullopt,
                failure->text};
        verdict.fatal = true;
        verdict.diagnosis->is_input_error =
            observed.failure && observed.failure->kind == RankFailure::Kind::Refused;
        return verdict;
    }

    const auto conclude = [&](std::optional<int> rank, double since, const std::string& text) {
        verdict.fatal = now - since > config.abort_seconds;
        verdict.diagnosis = {
            rank, text + (verdict.fatal ? fmt::format(" The run was ended after {} s (health.abort_seconds).",
                                                      config.abort_seconds)
                                        : "")};
        return verdict;
    };
    for (const RankState bad_state : {RankState::Silent, RankState::Stalled}) {
        std::vector<int> affected;
        for (int rank = 0; rank < std::ssize(ranks); ++rank) {
            if (verdict.states[rank] == bad_state) affected.push_back(rank);
        }
        if (affected.empty()) continue;
        const RankObservation& first = ranks[affected.front()];
        const bool silent = bad_state == RankState::Silent;
        if (!silent && write_is_stalled(first, config, now)) {
            return conclude(affected.front(), *first.last_save_progress,
                            fmt::format("Rank {} makes no progress writing its checkpoint shard. "
                                        "Check the disk of the run's folder.",
                                        affected.front()));
        }
        const bool is_disconnected = silent && std::ranges::any_of(ranks, lost_peer);
        const bool others_wait = affected.size() < ranks.size() && has_pending_work;
        conclude(affected.front(), silent ? first.last_message : first.last_progress,
                 describe_unhealthy(affected, silent, first.heartbeat,
                                    is_disconnected ? " The other ranks have lost their connection to it."
                                    : others_wait   ? " The other ranks are waiting for it."
                                                    : ""));
        if (is_disconnected && now - first.last_message > kWaitForExit) verdict.fatal = true;
        if (!silent) verdict.diagnosis->stack = first.stack;
        return verdict;
    }
    if (has_pending_work && std::ranges::count(verdict.states, RankState::Waiting) == std::ssize(ranks)) {
        const double since = std::ranges::max(ranks, {}, &RankObservation::last_progress).last_progress;
        if (now - since > config.stall_seconds) {
            return conclude(
                std::nullopt, since,
                fmt::format(
                    "Every rank is waiting for the others, in {}.",
                    std::ranges::find(ranks, false, &RankObservation::has_reported)->heartbeat.collective));
        }
    }
    return verdict;
}

bool can_finish_save(const std::vector<RankObservation>& ranks, const HealthConfig& config, double now) {
    return std::ranges::all_of(ranks, [&](const RankObservation& rank) {
        const bool is_alive = !rank.exit_status && !rank.crash && now - rank.last_message <= kSilentAfter;
        return rank.has_saved ||
               (is_alive && rank.last_save_progress && !write_is_stalled(rank, config, now));
    });
}

}  // namespace reins
