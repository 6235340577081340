#include "schema/ranks/heartbeat.h"

#include <cmath>
#include <condition_variable>
#include <mutex>

namespace reins::heartbeat {
namespace {

using HeartbeatClock = std::chrono::steady_clock;
constexpr size_t kMaxTimelineSpans = 24;

std::mutex state_mutex;
std::condition_variable_any phase_changed;
Heartbeat current{.timeline = {{"load", seconds_since_1970()}}};
HeartbeatClock::time_point accounted_until = HeartbeatClock::now();
StepWork work_done;
bool waits_for_tools = false;
thread_local std::function<void()> diverted_tick;

// Adds the time since the last call to the open span. Call it before changing the phase or the collective.
void account_time() {
    const HeartbeatClock::time_point now = HeartbeatClock::now();
    const double seconds = std::chrono::duration<double>(now - std::exchange(accounted_until, now)).count();
    if (current.phase == "idle") return;
    current.timeline.back().seconds += seconds;
    if (waits_for_tools) return;
    (current.collective.empty() ? work_done.seconds : current.timeline.back().waited) += seconds;
}

}  // namespace

void tick() {
    if (diverted_tick) return diverted_tick();
    const std::lock_guard lock(state_mutex);
    ++current.progress;
}

void divert_ticks(std::function<void()> on_tick) {
    diverted_tick = std::move(on_tick);
}

void enter_phase(const std::string& phase) {
    const std::lock_guard lock(state_mutex);
    account_time();
    if (phase != current.phase && phase != "idle") current.timeline.push_back({phase, seconds_since_1970()});
    if (current.timeline.size() > kMaxTimelineSpans) current.timeline.erase(current.timeline.begin());
    current.phase = phase;
    ++current.progress;
    phase_changed.notify_all();
}

void enter_reward(const std::string& name) {
    const std::lock_guard lock(state_mutex);
    current.reward = name;
}

void set_speed(double tokens_per_second) {
    const std::lock_guard lock(state_mutex);
    current.tokens_per_second = tokens_per_second;
}

ToolWait::ToolWait() {
    const std::lock_guard lock(state_mutex);
    account_time();
    waits_for_tools = true;
}

ToolWait::~ToolWait() {
    if (!interrupted_phase_.empty()) enter_phase(interrupted_phase_);
    const std::lock_guard lock(state_mutex);
    account_time();
    waits_for_tools = false;
    current.tool.clear();
}

void ToolWait::show(const std::string& tool) {
    if (interrupted_phase_.empty()) interrupted_phase_ = read().phase;
    enter_phase("tools");
    const std::lock_guard lock(state_mutex);
    current.tool = current.timeline.back().tool = tool;
}

void enter_collective(const std::string& description) {
    const std::lock_guard lock(state_mutex);
    account_time();
    current.collective = description;
}

void collective_enqueued() {
    const std::lock_guard lock(state_mutex);
    ++current.collectives_enqueued;
}

void leave_collective() {
    enter_collective("");
}

void collective_completed() {
    const std::lock_guard lock(state_mutex);
    account_time();
    current.collective.clear();
    ++current.collectives_completed;
    ++current.progress;
}

void count_tokens(int64_t tokens) {
    const std::lock_guard lock(state_mutex);
    work_done.tokens += tokens;
}

void count_scored(int64_t samples) {
    const std::lock_guard lock(state_mutex);
    work_done.scored += samples;
}

StepWork work() {
    const std::lock_guard lock(state_mutex);
    account_time();
    return work_done;
}

Heartbeat read() {
    const std::lock_guard lock(state_mutex);
    account_time();
    Heartbeat copy = current;
    for (PhaseSpan& span : copy.timeline) {
        span.seconds = std::round(span.seconds * 1000) / 1000;
        span.waited = std::round(span.waited * 1000) / 1000;
    }
    return copy;
}

void wait_for_next_phase(const std::string& phase, std::chrono::milliseconds timeout,
                         const std::stop_token& stop) {
    std::unique_lock lock(state_mutex);
    phase_changed.wait_for(lock, stop, timeout, [&] { return current.phase != phase; });
}

}  // namespace reins::heartbeat
