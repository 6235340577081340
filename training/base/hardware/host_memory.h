// This machine's memory in bytes, capped by the container's limit.
#pragma once

#include <cstdint>

namespace reins {

int64_t total_host_memory();
// The memory that can be allocated without swapping.
int64_t free_host_memory();

}  // namespace reins
