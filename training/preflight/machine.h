// What this machine offers, found without LibTorch, and how a run's ranks are placed on it.
#pragma once

#include <string>
#include <vector>

#include "contract/config.h"
#include "contract/problem.h"

namespace reins {

struct Gpu {
    int64_t memory_bytes = 0;
    bool has_bfloat16 = false;
};

struct Machine {
    int cores = 1;  // that this process may use
    bool cpu_has_bfloat16 = false;
    int64_t memory_bytes = 0;
    std::vector<Gpu> gpus;       // those that CUDA_VISIBLE_DEVICES leaves
    std::string why_no_gpus;     // a sentence, where there are none
    bool gpus_unusable = false;  // there are some, but the driver or the build rules them out
};

// Loading the CUDA driver takes a while, so a run that asks for the CPU leaves it out.
Machine probe_machine(bool look_for_gpus);

struct Layout {
    std::string type;                  // "cpu" or "cuda"
    std::vector<std::string> devices;  // one for each rank
    int threads = 1;                   // for each rank
    std::string precision;
    int64_t memory_bytes = 0;  // that each rank can have at most
};

Layout lay_out(const Config& config, const Machine& machine, std::vector<Problem>& problems);

}  // namespace reins
