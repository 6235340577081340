// A rank's connection to the supervisor, including the heartbeat. The process exits if the supervisor is
// gone.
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
    // Blocks until the Launch arrives. Construct it on the main thread.
    explicit SupervisorLink(Descriptor channel);
    ~SupervisorLink();

    const Launch& launch() const { return launch_; }
    const RunFolder& run() const { return run_; }
    RankCommand next_command();
    void report(Report report);
    void fail(RankFailure failure, const std::string& log_text);
    // Thread-safe.
    void send(const RankMessage& message) { connection_.send_frame(encode_rank_message(message)); }

    // Makes later heartbeats report the selected GPU's health, and its memory instead of the process's.
    void watch_gpu();

private:
    void listen();
    void heartbeat_loop(const std::stop_token& stop);
    Heartbeat send_heartbeat();
    void monitor_loop(const std::stop_token& stop);

    LineConnection connection_;
    RunFolder run_ = RunFolder::anchored_at(kRankRunFolder);
    Launch launch_;
    std::atomic<bool> on_gpu_ = false;
    std::string bus_id_;                   // set before on_gpu_
    std::optional<GpuHealth> gpu_health_;  // guarded by mutex_
    std::atomic<bool> closing_ = false;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<RankCommand> commands_;
    std::jthread listener_;
    std::jthread heartbeat_thread_;
    std::jthread monitor_thread_;
};

}  // namespace reins
