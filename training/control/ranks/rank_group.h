// The rank processes of a run: orders out, reports and signs of life in.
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
    // All on this machine. `launch` is completed for each rank, also with a place to meet.
    void start(const RunFolder& run, Launch launch, const std::vector<std::string>& devices);
    // Or one by one, in rank order, each having been sent its Launch.
    void add(std::unique_ptr<RankHandle> rank);
    void order(const Order& order);

    void add_descriptors(std::vector<pollfd>& descriptors) const;
    // Takes in what has arrived, without waiting.
    void listen();

    // Lets a rank die of a SIGTERM that it got a while ago. Do not call it if the whole job was signalled.
    void end_terminated();
    // The step that is under way then ends as if a reward had broken, before it has changed the policy.
    void interrupt_rewards();

    bool all_reported() const;
    // In rank order.
    std::vector<Report> take_reports();
    // After a Save: once every rank has written its part, the CheckpointParts in rank order.
    std::optional<std::vector<Json>> saved_parts() const;

    const std::vector<RankSigns>& signs() const { return signs_; }
    // When listen() last began. Judge the signs as of then: this process may have been suspended afterwards.
    double listened() const { return listened_; }
    int pid(int rank) const { return processes_[rank]->pid(); }

    // Lets idle ranks exit by themselves for a while, if `in_order`, and kills what is left. One that is slow
    // to die is waited for only when it is forgotten.
    void end(bool in_order);
    // Kills and forgets them, so that others can start.
    void clear();

private:
    void await_exits(double seconds);
    void forgive_own_absence();

    Descriptor rendezvous_;
    std::vector<std::unique_ptr<RankHandle>> processes_;
    std::vector<RankSigns> signs_;
    std::vector<Report> reports_;
    std::vector<Json> parts_;
    double listened_ = steady_seconds();
};

}  // namespace reins
