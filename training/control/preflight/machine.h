// What this machine offers, found without LibTorch, and how a run's ranks are placed on it.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/problem.h"
#include "schema/config/config.h"
#include "schema/ranks/launcher.h"

namespace reins {

struct Gpu {
    int64_t memory_bytes = 0;
    bool has_bfloat16 = false;
    std::string uuid;  // empty if the driver does not report it
    std::optional<int64_t> free_bytes;
};

struct Machine {
    int cores = 1;  // the cores that this process may use
    bool cpu_has_bfloat16 = false;
    int64_t memory_bytes = 0;
    std::vector<Gpu> gpus;       // those that CUDA_VISIBLE_DEVICES exposes
    std::string why_no_gpus;     // a sentence, if there are none
    bool gpus_unusable = false;  // there are some, but the driver, the build or LibTorch rules them out
    std::optional<RankInfo> rank_info;  // set if a launcher started this process as one of the ranks
    std::optional<int64_t> free_bytes;  // empty for a hypothetical machine
    int driver_cuda = 0;  // the newest CUDA that the driver supports, as 13000; 0 with no driver
};

// Loading the CUDA driver is slow, so a run that requests the CPU skips it.
Machine probe_machine(bool look_for_gpus);
// Parses a description such as "8x80GB". Throws InputError.
Machine parse_machine(const std::string& description);

// The free space on the disk of a folder, which need not exist yet. Empty if unknown.
std::optional<int64_t> free_disk_bytes(const fs::path& path);

struct Layout {
    std::string type;                  // "cpu" or "cuda"
    std::vector<std::string> devices;  // one for each rank
    int threads = 1;                   // for each rank
    std::string precision;
    int64_t memory_bytes = 0;  // the most that each rank can have
    std::string gpu_uuid;      // this rank's GPU, under a launcher
    bool has_bfloat16 = false;
    int64_t free_bytes = 0;  // the part of memory_bytes that is free now

    bool on_cpu() const { return type == "cpu"; }
    // What a memory plan may fill. It ignores how much is free now, so that a resume gets the same plan.
    int64_t plannable_bytes() const;
    // The limit on a rank's peak memory right now.
    int64_t usable_bytes() const;
};

// Under a launcher only this rank's device is known, and the other ranks are assumed to have the same.
Layout plan_layout(const Config& config, const Machine& machine, std::vector<Problem>& problems);

}  // namespace reins
