// Whether an entry can start now, and on which devices.
#pragma once

#include "control/queue/entries.h"
#include "control/queue/occupancy.h"

namespace reins {

// `document` is the configuration as given, and `plan` what preflight has made of it here.
DeviceNeeds needs_of(const Json& document, const RunPlan& plan, int64_t rank_bytes);

struct Turn {
    std::string waits_for;     // "GPU 0, which sweep-3 uses"; empty if it can start
    std::vector<int> gpu_ids;  // that it then takes
};

// A look at the queue and the machine at one moment.
class Turns {
public:
    explicit Turns(const std::vector<QueueEntry>& entries);

    // Of a waiting entry. It never takes a device that an earlier one could use, so none is overtaken for
    // ever.
    Turn of(const QueueEntry& entry) const;

private:
    struct Waiting {
        std::string id;
        std::string name;
        DeviceNeeds needs;
    };

    Turn on_cpu(const QueueEntry& entry) const;
    Turn on_gpus(const QueueEntry& entry) const;
    std::string obstacle_on_gpu(const QueueEntry& entry, int id) const;

    std::vector<Waiting> waiting_;
    std::vector<DeviceUse> uses_;
};

}  // namespace reins
