// A rank's line to the supervisor, with the heartbeat. The process ends when the supervisor is gone.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "base/hardware/nvml.h"
#include "base/json/json_lines.h"
#include "schema/messages/rank_messages.h"
#include "schema/run/run_folder.h"

namespace reins {

class SupervisorLink {
public:
    // Waits for the Launch. Make it on the main thread.
    explicit SupervisorLink(Descriptor channel);
    ~SupervisorLink();

    const Launch& launch() const { return launch_; }
    const RunFolder& run() const { return run_; }
    Order next_order();
    void report(const Report& report);
    void fail(RankFailure failure, const std::string& for_the_log);
    // One of rank_message()'s types. Any thread may call it.
    void send(const char* type, Json body) { connection_.send(rank_message(type, std::move(body))); }

    // From now on the heartbeat has the selected GPU's figures, and its memory in place of the process's.
    void watch_gpu();

private:
    void listen();
    void beat(const std::stop_token& stop);
    Heartbeat send_heartbeat();
    void watch_vitals(const std::stop_token& stop);

    LineConnection connection_;
    RunFolder run_ = RunFolder::anchored_at(kRankRunFolder);
    Launch launch_;
    std::atomic<bool> on_gpu_ = false;
    std::string bus_id_;                   // set before on_gpu_
    std::optional<GpuHealth> gpu_health_;  // under mutex_
    std::atomic<bool> closing_ = false;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Order> orders_;
    std::jthread listener_;
    std::jthread heart_;
    std::jthread vitals_;
};

}  // namespace reins
