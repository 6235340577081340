// Whether an entry can start now, and on which devices.
#pragma once

#include <map>

#include "control/queue/entries.h"
#include "control/queue/occupancy.h"

namespace reins {

// `document` is the configuration as the user wrote it, and `plan` is its preflight result on this machine.
DeviceNeeds needs_of(const Json& document, const RunPlan& plan, int64_t rank_bytes);

struct StartDecision {
    std::string waits_for;     // "GPU 0, which sweep-3 uses"; empty if it can start
    std::vector<int> gpu_ids;  // the GPUs to start on
};

// Decides from a snapshot of the queue and the machine.
class QueueScheduler {
public:
    explicit QueueScheduler(const std::vector<QueueEntry>& entries);

    // For a waiting entry. An entry never takes a device that an earlier entry could use, so none starves.
    // An entry that waits for a parent reserves no device.
    StartDecision decide(const QueueEntry& entry) const;

private:
    struct Waiting {
        std::string id;
        std::string name;
        DeviceNeeds needs;
    };

    StartDecision on_cpu(const QueueEntry& entry) const;
    StartDecision on_gpus(const QueueEntry& entry) const;
    std::string blocker_on_gpu(const QueueEntry& entry, int id) const;

    std::vector<Waiting> waiting_;
    std::map<std::string, std::string> waits_for_parents_;  // by the entry's id
    std::vector<DeviceUse> uses_;
};

}  // namespace reins
