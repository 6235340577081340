// This machine's memory in bytes, within a container's limit.
#pragma once

#include <cstdint>

namespace reins {

int64_t total_host_memory();
// What can be had without swapping.
int64_t free_host_memory();

}  // namespace reins
