#include "schema/run/watched_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "base/process/process.h"

namespace reins {
namespace {

// A process on another machine cannot be inspected, so it counts as gone only after this long a silence.
constexpr double kGoneAfterSeconds = 600;
// Heartbeats come every second, so ranks whose last heartbeats are closer than this may have ended together.
constexpr double kTogetherSeconds = 2.5;

struct WatchedRank {
    RankStatus status;
    double time = 0;  // of the last heartbeat
    std::string error;
    bool lost_a_peer = false;  // the only error is that another rank disconnected
    std::string stack;

    bool is_dead() const { return status.state == RankState::Dead; }
};

WatchedRank rank_from_heartbeat(const Json& heartbeat, double now) {
    WatchedRank rank{.status = status_from_json({{"ranks", Json::array({heartbeat})}}).ranks.at(0),
                     .time = heartbeat.value("time", 0.0),
                     .error = heartbeat.value("error", ""),
                     .lost_a_peer = heartbeat.value("lost_a_peer", false),
                     .stack = heartbeat.value("stack", "")};
    const double silence = now - rank.time;
    // Rank 0 records the end of the run before its own end, unless it cannot write.
    if (rank.error.empty() && rank.status.heartbeat.phase == "ended" &&
        (rank.status.rank != 0 || silence < kTogetherSeconds))
        return rank;
    const ProcessState process = heartbeat.value("realm", "") == pid_namespace_id()
                                     ? process_state(rank.status.pid)
                                     : ProcessState::Live;
    if (!rank.error.empty() || process == ProcessState::Gone ||
        (silence > kGoneAfterSeconds && process != ProcessState::Suspended)) {
        rank.status.state = RankState::Dead;
    } else if (silence > heartbeat.value("silent_seconds", kGoneAfterSeconds)) {
        rank.status.state = RankState::Silent;
    }
    return rank;
}

std::vector<WatchedRank> read_heartbeats(const RunFolder& run, double started) {
    std::vector<WatchedRank> ranks;
    const double now = seconds_since_1970();
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(run.file("heartbeats"), ignored)) {
        if (entry.path().extension() != ".json") continue;
        try {
            const Json heartbeat = read_json_file(entry.path());
            if (heartbeat.value("started", 0.0) != started) continue;  // from an earlier launch
            WatchedRank rank = rank_from_heartbeat(heartbeat, now);
            // The rank may have written a last heartbeat between the read and the process check.
            ranks.push_back(rank.is_dead() ? rank_from_heartbeat(read_json_file(entry.path()), now) : rank);
        } catch (const Json::exception&) {
        } catch (const InputError&) {
            // The next heartbeat replaces the damaged file.
        }
    }
    std::ranges::sort(ranks, {}, [](const WatchedRank& rank) { return rank.status.rank; });
    return ranks;
}

template <typename Predicate>
std::vector<WatchedRank> earliest_first(std::vector<WatchedRank> ranks, Predicate predicate) {
    std::erase_if(ranks, [&](const WatchedRank& rank) { return !predicate(rank); });
    std::ranges::stable_sort(ranks, {}, &WatchedRank::time);
    return ranks;
}

std::optional<Diagnosis> first_cause(const std::vector<WatchedRank>& ranks, int step) {
    constexpr const char* advice = "To continue this run, launch the job again with resume_from_checkpoint.";
    const auto diagnose_error = [&](const WatchedRank& rank) {
        return Diagnosis{
            rank.status.rank,
            fmt::format("Rank {} failed after step {}. {}\n{}", rank.status.rank, step, rank.error, advice),
            "", rank.stack};
    };
    const auto own_errors = earliest_first(
        ranks, [](const WatchedRank& rank) { return !rank.error.empty() && !rank.lost_a_peer; });
    if (!own_errors.empty()) return diagnose_error(own_errors.front());

    const auto killed =
        earliest_first(ranks, [](const WatchedRank& rank) { return rank.is_dead() && rank.error.empty(); });
    if (killed.size() > 1 && killed[1].time - killed[0].time < kTogetherSeconds) {
        return Diagnosis{std::nullopt,
                         fmt::format("{} ranks ended together after step {}, with no error of their own, as "
                                     "when a job is killed or runs out of memory. See the job's output. {}",
                                     killed.size(), step, advice)};
    }
    if (!killed.empty()) {
        const RankStatus& rank = killed.front().status;
        return Diagnosis{
            rank.rank,
            fmt::format("Rank {} (process {}) ended in its {} phase after step {}, with no error "
                        "of its own, as when it is killed or runs out of memory. {}",
                        rank.rank, rank.pid, rank.heartbeat.phase, step, advice),
            "", killed.front().stack};
    }
    const auto silent =
        earliest_first(ranks, [](const WatchedRank& rank) { return rank.status.state == RankState::Silent; });
    if (!silent.empty()) {
        const RankStatus& rank = silent.front().status;
        return Diagnosis{rank.rank,
                         fmt::format("Rank {} (process {} on {}) has gone silent in its {} phase after step "
                                     "{}. It is suspended or frozen, or it cannot write to the run's folder.",
                                     rank.rank, rank.pid, rank.host, rank.heartbeat.phase, step),
                         "", silent.front().stack};
    }
    const auto lost_peers = earliest_first(ranks, [](const WatchedRank& rank) { return rank.is_dead(); });
    return lost_peers.empty() ? std::nullopt : std::optional(diagnose_error(lost_peers.front()));
}

}  // namespace

Status with_heartbeats(const RunFolder& run, Status stored) {
    std::vector<WatchedRank> ranks = read_heartbeats(run, stored.started);
    if (stored.state == RunState::Finished || stored.state == RunState::Stopped) {
        for (WatchedRank& rank : ranks) {
            rank.status.state = RankState::Ok;
            rank.status.heartbeat.phase = "ended";
        }
    } else if (ranks.empty() || ranks.front().status.rank != 0) {
        stored.state = RunState::Failed;
        stored.diagnosis = {
            std::nullopt,
            "Rank 0 has no heartbeat in heartbeats/, so the job does not appear to be running."};
    } else {
        stored.diagnosis = first_cause(ranks, stored.step);
        // Rank 0 writes the records, so the run lasts as long as it does.
        if (ranks.front().is_dead()) stored.state = RunState::Failed;
    }
    if (stored.diagnosis) stored.seconds_left.reset();
    for (WatchedRank& rank : ranks) stored.ranks.push_back(std::move(rank.status));
    return stored;
}

std::string why_only_watched(const Status& status) {
    return fmt::format("Reins only watches this run: {} trains it and keeps its checkpoints.",
                       status.watched);
}

void refuse_if_watched(const RunFolder& run) {
    if (const Status status = run.read_status(); !status.watched.empty()) {
        throw InputError("", why_only_watched(status),
                         "Stop or resume the job where you launched it. `reins import` converts it, for "
                         "Reins to train.");
    }
}

}  // namespace reins
