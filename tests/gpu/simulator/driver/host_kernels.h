// Reins's CUDA kernels, compiled for the host from the same sources.
#pragma once

#include <cstddef>

#include "driver/fibers.h"

namespace reins::simulator {

struct Kernel {
    const char* name = nullptr;
    void (*entry)(const void* arguments) = nullptr;
    size_t argument_bytes = 0;
    // Padding holds stack garbage, which could be mistaken for part of a pointer.
    void (*clear_padding)(void* arguments) = nullptr;
    unsigned max_threads = kMaxBlockThreads;
};

// Terminated by an entry with a null name.
extern const Kernel kHostKernels[];

}  // namespace reins::simulator
