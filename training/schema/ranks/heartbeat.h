// What this process is doing, as reported in its heartbeat. All functions are thread-safe.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins::heartbeat {

// Records progress: a token, a model unit or a file. A heartbeat alone does not show progress.
void tick();
// Sends this background thread's ticks to `on_tick`, so that they cannot hide a stall in training.
void divert_ticks(std::function<void()> on_tick);

void enter_phase(const std::string& phase);
// Pass an empty name when leaving the reward.
void enter_reward(const std::string& name);
void set_speed(double tokens_per_second);

// While this object lives, the rank has only tools to wait for. The time is not its own work, so a slow tool
// does not make it a straggler.
class ToolWait {
public:
    ToolWait();
    ToolWait(const ToolWait&) = delete;
    ToolWait& operator=(const ToolWait&) = delete;
    ~ToolWait();

    // Enters the tools phase until the wait ends. It counts as progress, since every call has a time limit.
    void show(const std::string& tool);

private:
    std::string interrupted_phase_;
};

// A rank in a collective is waiting for other ranks, so it does not count as stalled.
void enter_collective(const std::string& description);
void collective_enqueued();
// The collective continues in the background while this rank resumes work.
void leave_collective();
void collective_completed();

// Counts tokens run through a model.
void count_tokens(int64_t tokens);
void count_scored(int64_t samples);
// The total since the process started, excluding idle time.
StepWork work();

// Omits the memory stats, which depend on the device.
Heartbeat read();
// Returns when the phase is no longer `phase`, or after `timeout`.
void wait_for_next_phase(const std::string& phase, std::chrono::milliseconds timeout,
                         const std::stop_token& stop);

}  // namespace reins::heartbeat
