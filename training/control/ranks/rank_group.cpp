#include "control/ranks/rank_group.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace reins {
namespace {

constexpr double kLongestRound = 2;  // seconds from one heartbeat, or one look at them, to the next

// These seconds count toward no stall.
void forgive(RankSigns& signs, double seconds) {
    signs.progressed = std::min(steady_seconds(), signs.progressed + seconds);
    if (signs.wrote) signs.wrote = std::min(steady_seconds(), *signs.wrote + seconds);
}

}  // namespace

double steady_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void RankGroup::start(const RunFolder& run, Launch launch, const std::vector<std::string>& devices) {
    // The ranks meet at a file with no name, which no logout or cleaner can take away.
    rendezvous_ = Descriptor(::memfd_create(kRendezvousFile, MFD_CLOEXEC));
    if (!rendezvous_) throw std::system_error(errno, std::generic_category(), "Cannot make a file in memory");
    launch.rendezvous =
        fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), rendezvous_.get());
    launch.local_ranks = launch.ranks = static_cast<int>(devices.size());
    for (launch.rank = 0; launch.rank < launch.ranks; ++launch.rank) {
        launch.device = devices[launch.rank];
        add(std::make_unique<RankProcess>(run, launch.rank));
        processes_.back()->send(launch);
    }
}

void RankGroup::add(std::unique_ptr<RankHandle> rank) {
    processes_.push_back(std::move(rank));
    signs_.push_back({.heard = steady_seconds(), .progressed = steady_seconds()});
    reports_.emplace_back();
    parts_.emplace_back();
}

void RankGroup::order(const Order& order) {
    for (const auto& process : processes_) process->send(order);
    for (RankSigns& signs : signs_) {
        signs.has_reported = false;
        if (order.action == Order::Action::Save) signs.has_saved = false;
        signs.progressed = steady_seconds();
    }
}

void RankGroup::add_descriptors(std::vector<pollfd>& descriptors) const {
    for (const auto& process : processes_) descriptors.push_back(process->watch());
}

// A scheduler can suspend a whole job. Time that nobody watched counts against no rank.
void RankGroup::forgive_own_absence() {
    const double now = steady_seconds();
    const double absence = now - std::exchange(listened_, now);
    if (absence < kLongestRound) return;
    for (RankSigns& signs : signs_) {
        signs.heard = std::min(now, signs.heard + absence);
        forgive(signs, absence);
    }
}

void RankGroup::end_terminated() {
    constexpr double scheduler_spread = 2;  // seconds between its signals to the processes of one job
    for (size_t rank = 0; rank < processes_.size(); ++rank) {
        std::optional<double>& terminated = signs_[rank].terminated;
        if (!terminated || steady_seconds() - *terminated < scheduler_spread) continue;
        processes_[rank]->send(Order{Order::Action::Terminate});
        terminated.reset();
    }
}

void RankGroup::interrupt_rewards() {
    for (const auto& process : processes_) process->send(Order{Order::Action::InterruptRewards});
}

void RankGroup::listen() {
    forgive_own_absence();
    for (size_t rank = 0; rank < processes_.size(); ++rank) {
        RankSigns& signs = signs_[rank];
        // The exit is looked at first, so that a rank's last words are read before it is judged.
        signs.exit_status = processes_[rank]->exit_status();
        for (const Json& message : processes_[rank]->receive()) {
            // The time that it was frozen, or loading, is no stall on top.
            if (const double silence = steady_seconds() - signs.heard; silence > kLongestRound)
                forgive(signs, silence);
            signs.has_spoken = true;
            signs.heard = steady_seconds();
            const Json& body = message.at("body");
            if (message.at("type") == "heartbeat") {
                const Heartbeat beat = heartbeat_from_json(body);
                if (beat.progress != signs.beat.progress) {
                    signs.progressed = signs.heard;
                    signs.stack.clear();
                }
                signs.beat = beat;
            } else if (message.at("type") == "report") {
                body.get_to(reports_[rank]);
                signs.has_reported = true;
            } else if (message.at("type") == "saving") {
                signs.wrote = signs.heard;
            } else if (message.at("type") == "saved") {
                parts_[rank] = body;
                signs.has_saved = true;
                signs.wrote.reset();
            } else if (message.at("type") == "stack") {
                signs.stack = body;
            } else if (message.at("type") == "terminated") {
                signs.terminated = signs.heard;
            } else if (message.at("type") == "crashed") {
                signs.crash = {body.at("signal"), body.at("stack")};
            } else {
                signs.failure = body.get<RankFailure>();
            }
        }
        if (!signs.ended && (signs.exit_status || signs.failure || signs.crash))
            signs.ended = steady_seconds();
    }
}

bool RankGroup::all_reported() const {
    return std::ranges::all_of(signs_, &RankSigns::has_reported);
}

std::vector<Report> RankGroup::take_reports() {
    return std::exchange(reports_, std::vector<Report>(reports_.size()));
}

std::optional<std::vector<Json>> RankGroup::saved_parts() const {
    return std::ranges::all_of(signs_, &RankSigns::has_saved) ? std::optional(parts_) : std::nullopt;
}

void RankGroup::await_exits(double seconds) {
    const double deadline = steady_seconds() + seconds;
    const auto is_left = [](const auto& process) { return !process->exit_status(); };
    while (std::ranges::count_if(processes_, is_left) > 0 && steady_seconds() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void RankGroup::end(bool in_order) {
    if (in_order) {
        order({Order::Action::Exit});
        await_exits(10);
    }
    // One that has crashed gets that time for its core dump.
    for (size_t rank = 0; rank < processes_.size(); ++rank) {
        if (!signs_[rank].crash) processes_[rank]->kill();
    }
    await_exits(2);
}

void RankGroup::clear() {
    end(false);
    processes_.clear();
    signs_.clear();
    reports_.clear();
    parts_.clear();
}

}  // namespace reins
