// The rank processes of a run: sends them commands, and receives their reports and heartbeats.
#pragma once

#include <poll.h>

#include <deque>
#include <memory>

#include "control/ranks/health.h"
#include "control/ranks/rank_process.h"
#include "schema/run/run_folder.h"

namespace reins {

double steady_seconds();

class RankGroup {
public:
    // Starts all ranks on this machine. Fills in `launch` for each rank, including the rendezvous file.
    void start(const RunFolder& run, Launch launch, const std::vector<std::string>& devices);
    // Alternatively, adds the ranks one by one in rank order. Each must already have been sent its Launch.
    void add(std::unique_ptr<RankHandle> rank);
    void broadcast(const RankCommand& command);

    void add_descriptors(std::vector<pollfd>& descriptors) const;
    // Reads pending messages, without blocking.
    void poll_messages();

    // Lets a rank exit on a SIGTERM that it received a while ago. Do not call it if the whole job was
    // signalled.
    void end_terminated();
    // Ends the current step as if a reward had failed, before the step has changed the policy.
    void interrupt_rewards();

    bool all_reported() const;
    // In rank order.
    std::vector<Report> take_reports();
    // After a Save: the shards' descriptions in rank order, once every rank has written its shard.
    std::optional<std::vector<CheckpointShard>> saved_shards() const;

    const std::vector<RankObservation>& observations() const { return observations_; }
    // When poll_messages() last began. Diagnose the ranks as of that time: this process may have been
    // suspended since.
    double last_poll() const { return last_poll_; }
    int pid(int rank) const { return processes_[rank]->pid(); }

    // If `gracefully`, first gives idle ranks time to exit. Then kills the rest. A rank that is slow to die
    // is waited for only when its handle is destroyed.
    void end(bool gracefully);
    // Kills and removes the ranks, so that new ones can start.
    void clear();

private:
    void observe(size_t rank, RankMessage message);
    void await_exits(double seconds);
    void discount_own_suspension();

    Descriptor rendezvous_;
    std::vector<std::unique_ptr<RankHandle>> processes_;
    std::vector<RankObservation> observations_;
    std::vector<Report> reports_;
    std::vector<CheckpointShard> shards_;
    double last_poll_ = steady_seconds();
};

}  // namespace reins
