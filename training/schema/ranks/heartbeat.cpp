#include "schema/ranks/heartbeat.h"

#include <cmath>
#include <condition_variable>
#include <mutex>

namespace reins::pulse {
namespace {

using PulseClock = std::chrono::steady_clock;
constexpr size_t kSpansKept = 24;

std::mutex beat_mutex;
std::condition_variable_any phase_changed;
Heartbeat beat{.timeline = {{"load", seconds_since_1970()}}};
PulseClock::time_point booked = PulseClock::now();
Effort spent;
thread_local std::function<void()> diverted_tick;

// Adds the time since the last call to the open span. Call it before phase or collective change.
void book_time() {
    const PulseClock::time_point now = PulseClock::now();
    const double seconds = std::chrono::duration<double>(now - std::exchange(booked, now)).count();
    if (beat.phase == "idle") return;
    beat.timeline.back().seconds += seconds;
    (beat.collective.empty() ? spent.seconds : beat.timeline.back().waited) += seconds;
}

}  // namespace

void tick() {
    if (diverted_tick) return diverted_tick();
    const std::lock_guard lock(beat_mutex);
    ++beat.progress;
}

void divert_ticks(std::function<void()> on_tick) {
    diverted_tick = std::move(on_tick);
}

void enter_phase(const std::string& phase) {
    const std::lock_guard lock(beat_mutex);
    book_time();
    if (phase != beat.phase && phase != "idle") beat.timeline.push_back({phase, seconds_since_1970()});
    if (beat.timeline.size() > kSpansKept) beat.timeline.erase(beat.timeline.begin());
    beat.phase = phase;
    ++beat.progress;
    phase_changed.notify_all();
}

void enter_reward(const std::string& name) {
    const std::lock_guard lock(beat_mutex);
    beat.reward = name;
}

void set_speed(double tokens_per_second) {
    const std::lock_guard lock(beat_mutex);
    beat.tokens_per_second = tokens_per_second;
}

void enter_collective(const std::string& description) {
    const std::lock_guard lock(beat_mutex);
    book_time();
    beat.collective = description;
}

void collective_enqueued() {
    const std::lock_guard lock(beat_mutex);
    ++beat.collectives_enqueued;
}

void leave_collective() {
    enter_collective("");
}

void collective_completed() {
    const std::lock_guard lock(beat_mutex);
    book_time();
    beat.collective.clear();
    ++beat.collectives_completed;
    ++beat.progress;
}

void count_tokens(int64_t tokens) {
    const std::lock_guard lock(beat_mutex);
    spent.tokens += tokens;
}

void count_scored(int64_t samples) {
    const std::lock_guard lock(beat_mutex);
    spent.scored += samples;
}

Effort effort() {
    const std::lock_guard lock(beat_mutex);
    book_time();
    return spent;
}

Heartbeat read() {
    const std::lock_guard lock(beat_mutex);
    book_time();
    Heartbeat copy = beat;
    for (PhaseSpan& span : copy.timeline) {
        span.seconds = std::round(span.seconds * 1000) / 1000;
        span.waited = std::round(span.waited * 1000) / 1000;
    }
    return copy;
}

void wait_for_next_phase(const std::string& phase, std::chrono::milliseconds patience,
                         const std::stop_token& stop) {
    std::unique_lock lock(beat_mutex);
    phase_changed.wait_for(lock, stop, patience, [&] { return beat.phase != phase; });
}

}  // namespace reins::pulse
