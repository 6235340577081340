#include "control/ranks/rank_group.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace reins {
namespace {

constexpr double kMaxPollGap = 2;  // seconds between two heartbeats, or between two polls

// Excludes `seconds` from the rank's stall time.
void discount_stall(RankObservation& observed, double seconds) {
    observed.last_progress = std::min(steady_seconds(), observed.last_progress + seconds);
    if (observed.last_save_progress)
        observed.last_save_progress = std::min(steady_seconds(), *observed.last_save_progress + seconds);
}

}  // namespace

double steady_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void RankGroup::start(const RunFolder& run, Launch launch, const std::vector<std::string>& devices) {
    // The ranks rendezvous through an anonymous file, which no logout or temp-file cleaner can remove.
    rendezvous_ = Descriptor(::memfd_create(kRendezvousFile, MFD_CLOEXEC));
    if (!rendezvous_) throw std::system_error(errno, std::generic_category(), "Cannot make a file in memory");
    launch.rendezvous =
        fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), rendezvous_.get());
    launch.local_ranks = launch.ranks = static_cast<int>(devices.size());
    for (launch.rank = 0; launch.rank < launch.ranks; ++launch.rank) {
        launch.device = devices[launch.rank];
        auto process = std::make_unique<RankProcess>(run, launch.rank);
        process->send_launch(launch);
        add(std::move(process));
    }
}

void RankGroup::add(std::unique_ptr<RankHandle> rank) {
    processes_.push_back(std::move(rank));
    observations_.push_back({.last_message = steady_seconds(), .last_progress = steady_seconds()});
    reports_.emplace_back();
    shards_.emplace_back();
}

void RankGroup::broadcast(const RankCommand& command) {
    for (const auto& process : processes_) process->send(command);
    for (RankObservation& observed : observations_) {
        observed.has_reported = false;
        if (command.action == RankCommand::Action::Save) observed.has_saved = false;
        observed.last_progress = steady_seconds();
    }
}

void RankGroup::add_descriptors(std::vector<pollfd>& descriptors) const {
    for (const auto& process : processes_) descriptors.push_back(process->watch());
}

// A scheduler can suspend a whole job. Time in which this process was not polling counts against no rank.
void RankGroup::discount_own_suspension() {
    const double now = steady_seconds();
    const double gap = now - std::exchange(last_poll_, now);
    if (gap < kMaxPollGap) return;
    for (RankObservation& observed : observations_) {
        observed.last_message = std::min(now, observed.last_message + gap);
        discount_stall(observed, gap);
    }
}

void RankGroup::end_terminated() {
    constexpr double signal_skew =
        2;  // the most seconds between a scheduler's signals to the processes of one job
    for (size_t rank = 0; rank < processes_.size(); ++rank) {
        std::optional<double>& terminated = observations_[rank].terminated;
        if (!terminated || steady_seconds() - *terminated < signal_skew) continue;
        processes_[rank]->send(RankCommand{RankCommand::Action::Terminate});
        terminated.reset();
    }
}

void RankGroup::interrupt_rewards() {
    for (const auto& process : processes_) process->send(RankCommand{RankCommand::Action::InterruptRewards});
}

void RankGroup::observe(size_t rank, RankMessage message) {
    RankObservation& observed = observations_[rank];
    if (auto* heartbeat = std::get_if<Heartbeat>(&message)) {
        if (heartbeat->progress != observed.heartbeat.progress) {
            observed.last_progress = observed.last_message;
            observed.stack.clear();
        }
        observed.heartbeat = std::move(*heartbeat);
    } else if (auto* report = std::get_if<Report>(&message)) {
        reports_[rank] = std::move(*report);
        observed.has_reported = true;
    } else if (std::holds_alternative<SaveProgress>(message)) {
        observed.last_save_progress = observed.last_message;
    } else if (auto* shard = std::get_if<CheckpointShard>(&message)) {
        shards_[rank] = std::move(*shard);
        observed.has_saved = true;
        observed.last_save_progress.reset();
    } else if (const auto* stalled = std::get_if<RankStalled>(&message)) {
        observed.stack = stalled->stack;
    } else if (std::holds_alternative<RankTerminated>(message)) {
        observed.terminated = observed.last_message;
    } else if (const auto* crash = std::get_if<Crash>(&message)) {
        observed.crash = *crash;
    } else {
        observed.failure = std::get<RankFailure>(message);
    }
}

void RankGroup::poll_messages() {
    discount_own_suspension();
    for (size_t rank = 0; rank < processes_.size(); ++rank) {
        RankObservation& observed = observations_[rank];
        // The exit status is read first, so that a rank's final messages are read before it is diagnosed.
        observed.exit_status = processes_[rank]->exit_status();
        for (RankMessage& message : processes_[rank]->receive()) {
            // Time in which the rank was frozen or loading does not also count as a stall.
            if (const double silence = steady_seconds() - observed.last_message; silence > kMaxPollGap)
                discount_stall(observed, silence);
            observed.has_sent_message = true;
            observed.last_message = steady_seconds();
            observe(rank, std::move(message));
        }
        if (!observed.ended && (observed.exit_status || observed.failure || observed.crash))
            observed.ended = steady_seconds();
    }
}

bool RankGroup::all_reported() const {
    return std::ranges::all_of(observations_, &RankObservation::has_reported);
}

std::vector<Report> RankGroup::take_reports() {
    return std::exchange(reports_, std::vector<Report>(reports_.size()));
}

std::optional<std::vector<CheckpointShard>> RankGroup::saved_shards() const {
    return std::ranges::all_of(observations_, &RankObservation::has_saved) ? std::optional(shards_)
                                                                           : std::nullopt;
}

void RankGroup::await_exits(double seconds) {
    const double deadline = steady_seconds() + seconds;
    const auto is_running = [](const auto& process) { return !process->exit_status(); };
    while (std::ranges::count_if(processes_, is_running) > 0 && steady_seconds() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void RankGroup::end(bool gracefully) {
    if (gracefully) {
        broadcast({RankCommand::Action::Exit});
        await_exits(10);
    }
    // A crashed rank gets the wait below to write its core dump.
    for (size_t rank = 0; rank < processes_.size(); ++rank) {
        if (!observations_[rank].crash) processes_[rank]->kill();
    }
    await_exits(2);
}

void RankGroup::clear() {
    end(false);
    processes_.clear();
    observations_.clear();
    reports_.clear();
    shards_.clear();
}

}  // namespace reins
