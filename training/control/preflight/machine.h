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
    std::string uuid;  // empty if the driver does not tell
    std::optional<int64_t> free_bytes;
};

struct Machine {
    int cores = 1;  // that this process may use
    bool cpu_has_bfloat16 = false;
    int64_t memory_bytes = 0;
    std::vector<Gpu> gpus;       // those that CUDA_VISIBLE_DEVICES leaves
    std::string why_no_gpus;     // a sentence, where there are none
    bool gpus_unusable = false;  // there are some, but the driver, the build or LibTorch rules them out
    std::optional<Seat> seat;    // of this process, if a launcher has started it as one of the ranks
    std::optional<int64_t> free_bytes;  // empty for a machine that is not here
    int driver_cuda = 0;  // the newest CUDA that the driver supports, as 13000; 0 with no driver
};

// Loading the CUDA driver takes a while, so a run that asks for the CPU leaves it out.
Machine probe_machine(bool look_for_gpus);
// From words such as "8x80GB". Throws InputError.
Machine described_machine(const std::string& words);

// On the disk of a folder, which need not exist yet. Empty if it does not tell.
std::optional<int64_t> free_disk_bytes(const fs::path& given);

struct Layout {
    std::string type;                  // "cpu" or "cuda"
    std::vector<std::string> devices;  // one for each rank
    int threads = 1;                   // for each rank
    std::string precision;
    int64_t memory_bytes = 0;  // that each rank can have at most
    std::string gpu_uuid;      // under a launcher, of this rank's GPU
    bool has_bfloat16 = false;
    int64_t free_bytes = 0;  // of memory_bytes, now

    bool on_cpu() const { return type == "cpu"; }
    // What a plan may fill. It leaves free memory out, so that a resume plans as the run did.
    int64_t plannable_bytes() const;
    // What a rank's peak must stay within, now.
    int64_t usable_bytes() const;
};

// Under a launcher, only this rank's place is known here, and it stands in for the others.
Layout lay_out(const Config& config, const Machine& machine, std::vector<Problem>& problems);

}  // namespace reins
