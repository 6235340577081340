// Host memory of all ones, which reads as NaN in every floating-point type and as -1 in every integer type.
#pragma once

#include <cstddef>
#include <memory>

namespace reins::simulator {

// Aligned like CUDA's allocations. A large block uses host memory only where it is written, so a KV pool can
// fill a simulated 80 GiB.
std::shared_ptr<std::byte> nan_bytes(size_t size);

void fill_with_nan(std::byte* bytes, size_t size);

}  // namespace reins::simulator
