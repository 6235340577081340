// What this process is doing, as its heartbeat reports it. Any thread may use these.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins::pulse {

// Real work was done: a token, a model unit, a file. A heartbeat alone is no sign of progress.
void tick();
// For a thread that works beside the training: its ticks go to `on_tick`, so that they hide no stall there.
void divert_ticks(std::function<void()> on_tick);

void enter_phase(const std::string& phase);
// Empty when it leaves the reward.
void enter_reward(const std::string& name);
void set_speed(double tokens_per_second);

// While a rank is in a collective it waits for others, which is no stall of its own.
void enter_collective(const std::string& description);
void collective_enqueued();
// It goes on in the background, and this rank works again.
void leave_collective();
void collective_completed();

// They go through a model.
void count_tokens(int64_t tokens);
void count_scored(int64_t samples);
// Since the process began, without the time that it was idle.
Effort effort();

// Without the memory figures, which depend on the device.
Heartbeat read();
// Returns when the phase is no longer `phase`, or after `patience`.
void wait_for_next_phase(const std::string& phase, std::chrono::milliseconds patience,
                         const std::stop_token& stop);

}  // namespace reins::pulse
