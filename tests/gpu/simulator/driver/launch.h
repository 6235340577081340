// Launches a kernel, and enforces CUDA's launch limits.
#pragma once

#include "driver/host_kernels.h"

namespace reins::simulator {

// Null if Reins has no such kernel.
const Kernel* find_host_kernel(const char* name);

// Copies `arguments`. Throws Misuse.
void launch_kernel(const Kernel& kernel, Dim3 grid, Dim3 block, const void* arguments, int stream);

}  // namespace reins::simulator
