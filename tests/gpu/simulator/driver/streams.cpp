#include "driver/streams.h"

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "driver/device.h"
#include "driver/transfers.h"
#include "driver/work.h"

namespace reins::simulator {
namespace {

constexpr int kPooledStreams = 32;

using Futures = std::vector<std::shared_future<void>>;

struct Timeline {
    Clock host;
    std::map<int, Clock> streams;
    std::vector<std::pair<Tick, std::shared_future<void>>> background;
    int pooled = 0;
    int last_stream = kPooledStreams;
};

// Never destroyed, since tensors and threads may outlive static objects.
Timeline& timeline() {
    static auto* const state = new Timeline;
    return *state;
}

Futures background_before(const Clock& clock) {
    const auto lock = lock_device();
    Futures futures;
    for (const auto& [tick, future] : timeline().background) {
        if (clock.has_passed(tick)) futures.push_back(future);
    }
    return futures;
}

// A failed collective stays in the list, so all later work fails too.
void finish_background(const Clock& clock) {
    for (const auto& future : background_before(clock)) future.get();
    const auto lock = lock_device();
    std::erase_if(timeline().background, [&](const auto& entry) { return clock.has_passed(entry.first); });
}

void advance_host_clock(const Clock& clock) {
    finish_background(clock);
    const auto lock = lock_device();
    timeline().host.include(clock);
    complete_transfers();
}

Tick next_tick(int stream) {
    const auto lock = lock_device();
    Clock& clock = timeline().streams[stream];
    const Tick tick{stream, clock.at(stream) + 1};
    clock.include(tick);
    return tick;
}

}  // namespace

void Clock::include(Tick tick) {
    if (tick.stream >= std::ssize(counts_)) counts_.resize(tick.stream + 1);
    counts_[tick.stream] = std::max(counts_[tick.stream], tick.count);
}

void Clock::include(const Clock& other) {
    for (int stream = static_cast<int>(other.counts_.size()); stream-- > 0;)
        include(Tick{stream, other.counts_[stream]});
}

int& current_stream() {
    thread_local int stream = kDefaultStream;
    return stream;
}

int pooled_stream() {
    const auto lock = lock_device();
    return 1 + timeline().pooled++ % kPooledStreams;
}

int private_stream() {
    const auto lock = lock_device();
    return ++timeline().last_stream;
}

Clock clock_of(int stream) {
    const auto lock = lock_device();
    Clock clock = timeline().streams[stream];
    clock.include(timeline().host);
    return clock;
}

Clock clock_of_device() {
    const auto lock = lock_device();
    Clock all;
    for (const auto& [stream, clock] : timeline().streams) all.include(clock);
    return all;
}

bool host_has_seen(Tick tick) {
    const auto lock = lock_device();
    return timeline().host.has_passed(tick);
}

void wait_on_stream(int stream, const Clock& clock) {
    const auto lock = lock_device();
    timeline().streams[stream].include(clock);
}

Tick begin_work(int stream) {
    finish_background(clock_of(stream));
    return next_tick(stream);
}

std::pair<Tick, std::shared_future<void>> begin_in_background(int stream, std::function<void()> run) {
    const auto lock = lock_device();
    std::promise<void> promise;
    const std::shared_future<void> future = promise.get_future();
    std::thread([earlier = background_before(clock_of(stream)), run = std::move(run),
                 promise = std::move(promise)]() mutable {
        try {
            for (const auto& before : earlier) before.get();
            std::exchange(run, nullptr)();
            promise.set_value();
        } catch (...) {
            promise.set_exception(std::current_exception());
        }
    }).detach();
    return timeline().background.emplace_back(next_tick(stream), future);
}

void synchronize(const Clock& clock, const std::string& why) {
    refuse_in_capture("a host wait (" + why + ")");
    log_event("sync", why);
    advance_host_clock(clock);
}

bool poll(Event& event) {
    refuse_in_capture("a host wait (a query)");
    const bool is_first = !std::exchange(event.was_polled, true);
    {
        const auto lock = lock_device();
        const bool is_seen = std::ranges::all_of(timeline().streams, [&](const auto& entry) {
            return timeline().host.has_passed({entry.first, event.clock.at(entry.first)});
        });
        if (is_seen) return true;
    }
    // The short wait leaves the core to the collective's threads while a caller spins.
    const auto is_running = [](const auto& future) {
        return future.wait_for(std::chrono::microseconds(200)) != std::future_status::ready;
    };
    if (is_first || std::ranges::any_of(background_before(event.clock), is_running)) return false;
    advance_host_clock(event.clock);
    return true;
}

}  // namespace reins::simulator
