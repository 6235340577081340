// Which of this machine's devices the user's live runs occupy.
#pragma once

#include "schema/run/run_folder.h"
#include "schema/run/run_plan.h"

namespace reins {

struct DeviceUse {
    std::string run;  // its folder's name
    int threads = 0;  // on the CPU; INT_MAX if it uses every core
    std::vector<int> gpu_ids;
    std::vector<std::string>
        visible_gpus;  // GPU identities, indexed by gpu_ids; empty if the run has not recorded them
};

// A run counts from the creation of its folder until its last process exits, even while it is paused.
std::vector<DeviceUse> devices_in_use(const std::vector<RunFolder>& runs);

// An identity for each GPU that this process sees, which CUDA_VISIBLE_DEVICES does not change.
std::vector<std::string> visible_gpus();
// Records which GPUs a run's device ids refer to, for other processes. Does nothing for a CPU run.
void record_visible_gpus(const RunFolder& run, const RunPlan& plan);

}  // namespace reins
