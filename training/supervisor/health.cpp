#include "supervisor/health.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

namespace reins {
namespace {

constexpr double kSilentAfter = 5;
constexpr double kStartWithin = 60;  // loading LibTorch from a cold disk comes before the first heartbeat
constexpr double kWaitingAfter = 1;
constexpr double kWaitForFirstCause = 2;

bool is_echo(const RankSigns& rank) {
    return rank.failure && rank.failure->kind == RankFailure::Kind::PeerLost;
}

std::string cause_of_death(int rank, const RankSigns& signs) {
    if (signs.failure) {
        return fmt::format("Rank {} failed in the {} phase: {}", rank, signs.failure->phase,
                           signs.failure->text);
    }
    const int status = signs.exit_status.value_or(0);
    if (!WIFSIGNALED(status)) {
        return fmt::format("Rank {} exited with status {} in the {} phase. See logs/rank-{}.log.", rank,
                           WEXITSTATUS(status), signs.beat.phase, rank);
    }
    const int signal = WTERMSIG(status);
    const char* name = sigabbrev_np(signal);
    return fmt::format("Rank {} was killed by SIG{} (signal {}) in the {} phase. {}", rank,
                       name != nullptr ? name : "", signal, signs.beat.phase,
                       signal == SIGKILL
                           ? "If nobody killed it, the machine ran out of memory: lower batch.micro."
                           : fmt::format("See logs/rank-{}.log.", rank));
}

RankState state_of(const RankSigns& rank, const HealthConfig& config, double now, bool others_work) {
    if (rank.ended) return RankState::Dead;
    if (now - rank.heard > (rank.has_spoken ? kSilentAfter : kStartWithin)) return RankState::Silent;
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
    return first && is_echo(ranks[*first]) && now - *ranks[*first].ended < kWaitForFirstCause ? std::nullopt
                                                                                              : first;
}

}  // namespace

Verdict judge_ranks(const std::vector<RankSigns>& ranks, const HealthConfig& config, double now) {
    Verdict verdict;
    const bool work_is_open = !std::ranges::all_of(ranks, &RankSigns::has_reported);
    for (const RankSigns& rank : ranks) verdict.states.push_back(state_of(rank, config, now, work_is_open));

    if (const auto rank = first_cause(ranks, now)) {
        const RankSigns& signs = ranks[*rank];
        verdict.diagnosis = {*rank, cause_of_death(*rank, signs)};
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
    const std::string others = ranks.size() > 1 && work_is_open ? " The other ranks wait for it." : "";
    for (const RankState trouble : {RankState::Silent, RankState::Stalled}) {
        const int rank =
            static_cast<int>(std::ranges::find(verdict.states, trouble) - verdict.states.begin());
        if (rank == std::ssize(ranks)) continue;
        const bool silent = trouble == RankState::Silent;
        return conclude(
            rank, silent ? ranks[rank].heard : ranks[rank].progressed,
            fmt::format("Rank {} {} in the {} phase.{}", rank,
                        silent ? "has gone silent, frozen or suspended," : "lives but makes no progress",
                        ranks[rank].beat.phase, others));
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

}  // namespace reins
