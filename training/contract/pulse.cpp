#include "contract/pulse.h"

#include <mutex>

namespace reins::pulse {
namespace {

std::mutex beat_mutex;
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

}  // namespace reins::pulse
