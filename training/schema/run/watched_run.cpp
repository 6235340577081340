#include "schema/run/watched_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "base/process/process.h"

namespace reins {
namespace {

// A process on another machine cannot be looked at, so only a silence this long tells that it is gone.
constexpr double kGoneAfterSeconds = 600;
// Beats come each second, so ranks whose last ones are closer than this may have ended together.
constexpr double kTogetherSeconds = 2.5;

struct WatchedRank {
    RankStatus status;
    double time = 0;  // of its last beat
    std::string error;
    bool lost_a_peer = false;  // its error is only that another rank went away
    std::string stack;

    bool is_dead() const { return status.state == RankState::Dead; }
};

WatchedRank judge_heartbeat(const Json& beat, double now) {
    WatchedRank rank{.status = status_from_json({{"ranks", Json::array({beat})}}).ranks.at(0),
                     .time = beat.value("time", 0.0),
                     .error = beat.value("error", ""),
                     .lost_a_peer = beat.value("lost_a_peer", false),
                     .stack = beat.value("stack", "")};
    const double silence = now - rank.time;
    // Rank 0 stores the run's end before its own, unless it cannot write.
    if (rank.error.empty() && rank.status.beat.phase == "ended" &&
        (rank.status.rank != 0 || silence < kTogetherSeconds))
        return rank;
    const ProcessState process =
        beat.value("realm", "") == process_realm() ? process_state(rank.status.pid) : ProcessState::Live;
    if (!rank.error.empty() || process == ProcessState::Gone ||
        (silence > kGoneAfterSeconds && process != ProcessState::Suspended)) {
        rank.status.state = RankState::Dead;
    } else if (silence > beat.value("silent_seconds", kGoneAfterSeconds)) {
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
            const Json beat = read_json_file(entry.path());
            if (beat.value("started", 0.0) != started) continue;  // of an earlier launch
            WatchedRank rank = judge_heartbeat(beat, now);
            // It may have said a last word between the reading and the look at its process.
            ranks.push_back(rank.is_dead() ? judge_heartbeat(read_json_file(entry.path()), now) : rank);
        } catch (const Json::exception&) {
        } catch (const InputError&) {
            // The next beat replaces it.
        }
    }
    std::ranges::sort(ranks, {}, [](const WatchedRank& rank) { return rank.status.rank; });
    return ranks;
}

template <typename Test>
std::vector<WatchedRank> earliest_first(std::vector<WatchedRank> ranks, Test test) {
    std::erase_if(ranks, [&](const WatchedRank& rank) { return !test(rank); });
    std::ranges::stable_sort(ranks, {}, &WatchedRank::time);
    return ranks;
}

std::optional<Diagnosis> first_cause(const std::vector<WatchedRank>& ranks, int step) {
    constexpr const char* way_on = "Launch the job again with resume_from_checkpoint, and this run goes on.";
    const auto raised = [&](const WatchedRank& rank) {
        return Diagnosis{
            rank.status.rank,
            fmt::format("Rank {} failed after step {}. {}\n{}", rank.status.rank, step, rank.error, way_on),
            "", rank.stack};
    };
    const auto own_errors = earliest_first(
        ranks, [](const WatchedRank& rank) { return !rank.error.empty() && !rank.lost_a_peer; });
    if (!own_errors.empty()) return raised(own_errors.front());

    const auto killed =
        earliest_first(ranks, [](const WatchedRank& rank) { return rank.is_dead() && rank.error.empty(); });
    if (killed.size() > 1 && killed[1].time - killed[0].time < kTogetherSeconds) {
        return Diagnosis{std::nullopt,
                         fmt::format("{} ranks ended together after step {}, with no error of their own, as "
                                     "when a job is killed or runs out of memory. See the job's output. {}",
                                     killed.size(), step, way_on)};
    }
    if (!killed.empty()) {
        const RankStatus& rank = killed.front().status;
        return Diagnosis{
            rank.rank,
            fmt::format("Rank {} (process {}) ended in its {} phase after step {}, with no error "
                        "of its own, as when it is killed or runs out of memory. {}",
                        rank.rank, rank.pid, rank.beat.phase, step, way_on),
            "", killed.front().stack};
    }
    const auto silent =
        earliest_first(ranks, [](const WatchedRank& rank) { return rank.status.state == RankState::Silent; });
    if (!silent.empty()) {
        const RankStatus& rank = silent.front().status;
        return Diagnosis{rank.rank,
                         fmt::format("Rank {} (process {} on {}) has gone silent in its {} phase after step "
                                     "{}. It is suspended or frozen, or it cannot write to the run's folder.",
                                     rank.rank, rank.pid, rank.host, rank.beat.phase, step),
                         "", silent.front().stack};
    }
    const auto bereft = earliest_first(ranks, [](const WatchedRank& rank) { return rank.is_dead(); });
    return bereft.empty() ? std::nullopt : std::optional(raised(bereft.front()));
}

}  // namespace

Status with_heartbeats(const RunFolder& run, Status stored) {
    std::vector<WatchedRank> ranks = read_heartbeats(run, stored.started);
    if (stored.state == RunState::Finished || stored.state == RunState::Stopped) {
        for (WatchedRank& rank : ranks) {
            rank.status.state = RankState::Ok;
            rank.status.beat.phase = "ended";
        }
    } else if (ranks.empty() || ranks.front().status.rank != 0) {
        stored.state = RunState::Failed;
        stored.diagnosis = {std::nullopt,
                            "Rank 0 has no heartbeat in heartbeats/, so nothing tells that the job lives."};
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
