// Bounds-checks a running kernel: it may access only the allocations that its pointers lead to.
#pragma once

#include "driver/memory.h"

namespace reins::simulator {

// An empty span for each allocation that `arguments` point into.
std::vector<Span> allocations_named_in(const std::vector<uint64_t>& arguments);

// Calls `run` with a copy of `arguments` in which device pointers are translated to host pointers. Runs one
// kernel at a time. Returns the spans that the kernel read and wrote.
std::vector<Span> with_kernel_memory(const std::vector<uint64_t>& arguments, const std::vector<Span>& named,
                                     const std::function<void(const void* arguments)>& run);

}  // namespace reins::simulator
