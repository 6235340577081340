#include "contract/pulse.h"

#include <condition_variable>
#include <mutex>

namespace reins::pulse {
namespace {

std::mutex beat_mutex;
std::condition_variable_any phase_changed;
Heartbeat beat;

}  // namespace

void tick() {
    const std::lock_guard lock(beat_mutex);
    ++beat.progress;
}

void enter_phase(const std::string& phase) {
    const std::lock_guard lock(beat_mutex);
    beat.phase = phase;
    ++beat.progress;
    phase_changed.notify_all();
}

void set_speed(double tokens_per_second) {
    const std::lock_guard lock(beat_mutex);
    beat.tokens_per_second = tokens_per_second;
}

void enter_collective(const std::string& description) {
    const std::lock_guard lock(beat_mutex);
    beat.collective = description;
}

void collective_enqueued() {
    const std::lock_guard lock(beat_mutex);
    ++beat.collectives_enqueued;
}

void leave_collective() {
    const std::lock_guard lock(beat_mutex);
    beat.collective.clear();
}

void collective_completed() {
    const std::lock_guard lock(beat_mutex);
    beat.collective.clear();
    ++beat.collectives_completed;
    ++beat.progress;
}

Heartbeat read() {
    const std::lock_guard lock(beat_mutex);
    return beat;
}

void wait_for_next_phase(const std::string& phase, std::chrono::milliseconds patience,
                         const std::stop_token& stop) {
    std::unique_lock lock(beat_mutex);
    phase_changed.wait_for(lock, stop, patience, [&] { return beat.phase != phase; });
}

}  // namespace reins::pulse
