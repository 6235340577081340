// Which of this machine's devices the user's live runs have.
#pragma once

#include "schema/run/run_folder.h"
#include "schema/run/run_plan.h"

namespace reins {

struct DeviceUse {
    std::string run;  // its folder's name
    int threads = 0;  // on the CPU; the most that there are if it takes every core
    std::vector<int> gpu_ids;
    std::vector<std::string> visible_gpus;  // what those numbers mean to the run; empty if it has not said
};

// A run counts from the making of its folder until its last process has gone, and also while it is paused.
std::vector<DeviceUse> devices_in_use(const std::vector<RunFolder>& runs);

// An identity for each GPU that this process sees, which CUDA_VISIBLE_DEVICES does not change.
std::vector<std::string> visible_gpus();
// Lets others tell which GPUs a run's numbers mean. It does nothing for a run on the CPU.
void record_visible_gpus(const RunFolder& run, const RunPlan& plan);

}  // namespace reins
