#include "control/ranks/health.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "schema/ranks/collective_mismatch.h"

namespace reins {
namespace {

constexpr double kSilentAfter = 5;
constexpr double kStartWithin = 60;  // loading LibTorch from a cold disk comes before the first heartbeat
constexpr double kWaitingAfter = 1;
constexpr double kWaitForFirstCause = 2;
constexpr double kWaitForExit = 30;
constexpr double kMissesHeartbeatsAfter = 1;

bool is_echo(const RankSigns& rank) {
    return rank.failure && rank.failure->kind == RankFailure::Kind::PeerLost;
}

// "the reward phase, in the reward \"judge\""
std::string whereabouts(const Heartbeat& beat) {
    // A server may be scoring beside the reference pass.
    const bool in_reward = !beat.reward.empty() && beat.phase != "reference";
    return fmt::format("the {} phase{}", beat.phase,
                       in_reward ? fmt::format(", in the reward \"{}\"", beat.reward) : "");
}

std::string cause_of_death(int rank, const RankSigns& signs) {
    if (signs.failure) {
        return fmt::format("Rank {} failed in the {} phase: {}", rank, signs.failure->phase,
                           signs.failure->text);
    }
    const int status = signs.crash ? signs.crash->signal : signs.exit_status.value_or(0);
    if (!WIFSIGNALED(status)) {
        return fmt::format("Rank {} exited with status {} in {}. See logs/rank-{}.log.", rank,
                           WEXITSTATUS(status), whereabouts(signs.beat), rank);
    }
    const int signal = WTERMSIG(status);
    const char* name = sigabbrev_np(signal);
    return fmt::format("Rank {} was killed by SIG{} (signal {}) in {}. {}", rank, name != nullptr ? name : "",
                       signal, whereabouts(signs.beat),
                       signal == SIGKILL ? "If nobody killed it, the machine ran out of memory. " +
                                               memory_advice(signs.beat.phase)
                                         : fmt::format("See logs/rank-{}.log.", rank));
}

std::string describe_trouble(const std::vector<int>& ranks, bool silent, const Heartbeat& first,
                             const std::string& of_the_others) {
    const std::vector<int> rest(ranks.begin() + 1, ranks.end());
    return fmt::format(
        "Rank {} {} in {}.{}{}", ranks.front(),
        silent ? "has gone silent, frozen or suspended," : "lives but makes no progress", whereabouts(first),
        rest.empty() ? "" : fmt::format(" The same holds for {}.", name_ranks(rest)), of_the_others);
}

bool write_is_stalled(const RankSigns& rank, const HealthConfig& config, double now) {
    return rank.wrote && now - *rank.wrote > config.stall_seconds;
}

RankState state_of(const RankSigns& rank, const HealthConfig& config, double now, bool others_work) {
    if (rank.ended) return RankState::Dead;
    if (now - rank.heard > (rank.has_spoken ? kSilentAfter : kStartWithin)) return RankState::Silent;
    if (write_is_stalled(rank, config, now)) return RankState::Stalled;
    const double still = now - rank.progressed;
    if (rank.has_reported || !rank.beat.collective.empty()) {
        return others_work && still > kWaitingAfter ? RankState::Waiting : RankState::Ok;
    }
    return rank.has_spoken && still > config.stall_seconds ? RankState::Stalled : RankState::Ok;
}

// When one rank dies the others lose their connections. Those echoes are the cause only if no other shows.
std::optional<int> first_cause(const std::vector<RankSigns>& ranks, double now) {
    std::optional<int> first;
    const auto order = [&](int rank) { return std::pair(is_echo(ranks[rank]), *ranks[rank].ended); };
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
        if (ranks[rank].ended && (!first || order(rank) < order(*first))) first = rank;
    }
    if (!first || !is_echo(ranks[*first])) return first;
    // A killed rank's connections break at once, but it exits only when it has let go of its GPU.
    const bool one_may_be_dying = std::ranges::any_of(ranks, [&](const RankSigns& rank) {
        return !rank.ended && now - rank.heard > kMissesHeartbeatsAfter;
    });
    return one_may_be_dying || now - *ranks[*first].ended < kWaitForFirstCause ? std::nullopt : first;
}

}  // namespace

Verdict judge_ranks(const std::vector<RankSigns>& ranks, const HealthConfig& config, double now) {
    Verdict verdict;
    const bool work_is_open = !std::ranges::all_of(ranks, &RankSigns::has_reported);
    for (const RankSigns& rank : ranks) verdict.states.push_back(state_of(rank, config, now, work_is_open));

    if (const auto rank = first_cause(ranks, now)) {
        const RankSigns& signs = ranks[*rank];
        verdict.diagnosis = {.rank = *rank,
                             .text = cause_of_death(*rank, signs),
                             .stack = signs.crash ? signs.crash->stack : signs.stack};
        if (const auto& failure = signs.failure; failure && failure->kind == RankFailure::Kind::Mismatch)
            verdict.diagnosis = {failure->odd_rank >= 0 ? std::optional(failure->odd_rank) : std::nullopt,
                                 failure->text};
        verdict.fatal = true;
        verdict.refused = signs.failure && signs.failure->kind == RankFailure::Kind::Refused;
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
    for (const RankState trouble : {RankState::Silent, RankState::Stalled}) {
        std::vector<int> troubled;
        for (int rank = 0; rank < std::ssize(ranks); ++rank) {
            if (verdict.states[rank] == trouble) troubled.push_back(rank);
        }
        if (troubled.empty()) continue;
        const RankSigns& first = ranks[troubled.front()];
        const bool silent = trouble == RankState::Silent;
        if (!silent && write_is_stalled(first, config, now)) {
            return conclude(troubled.front(), *first.wrote,
                            fmt::format("Rank {} makes no progress in writing its part of a checkpoint. "
                                        "Check the disk of the run's folder.",
                                        troubled.front()));
        }
        const bool is_cut_off = silent && std::ranges::any_of(ranks, is_echo);
        const bool others_wait = troubled.size() < ranks.size() && work_is_open;
        conclude(troubled.front(), silent ? first.heard : first.progressed,
                 describe_trouble(troubled, silent, first.beat,
                                  is_cut_off    ? " The other ranks have lost their connection to it."
                                  : others_wait ? " The other ranks wait for it."
                                                : ""));
        if (is_cut_off && now - first.heard > kWaitForExit) verdict.fatal = true;
        if (!silent) verdict.diagnosis->stack = first.stack;
        return verdict;
    }
    if (work_is_open && std::ranges::count(verdict.states, RankState::Waiting) == std::ssize(ranks)) {
        const double since = std::ranges::max(ranks, {}, &RankSigns::progressed).progressed;
        if (now - since > config.stall_seconds) {
            return conclude(
                std::nullopt, since,
                fmt::format("Every rank waits for the others, in {}.",
                            std::ranges::find(ranks, false, &RankSigns::has_reported)->beat.collective));
        }
    }
    return verdict;
}

bool can_finish_save(const std::vector<RankSigns>& ranks, const HealthConfig& config, double now) {
    return std::ranges::all_of(ranks, [&](const RankSigns& rank) {
        const bool lives = !rank.exit_status && !rank.crash && now - rank.heard <= kSilentAfter;
        return rank.has_saved || (lives && rank.wrote && !write_is_stalled(rank, config, now));
    });
}

}  // namespace reins
