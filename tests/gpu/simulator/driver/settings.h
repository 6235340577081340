// The simulated machine, as the REINS_SIMULATED_* variables describe it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace reins::simulator {

struct Settings {
    int gpus = 0;
    std::vector<int> visible;  // the physical index of each GPU that CUDA_VISIBLE_DEVICES exposes
    int64_t memory_bytes = 0;  // of each GPU
    int capability = 0;        // 90 for 9.0
    std::string log;
    std::string fault;
};

const Settings& settings();

// `gpu` is the physical index.
std::string bus_id_of(int gpu);
std::array<unsigned char, 16> uuid_of(int gpu);
std::string uuid_text_of(int gpu);  // "GPU-…", in NVML's format

}  // namespace reins::simulator
