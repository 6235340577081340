// Copies between the host and the device. A pinned copy is in flight until the host has waited for it. Until
// then an upload's source must not change, and a download's destination reads as NaN.
#pragma once

#include <cstddef>

namespace reins::simulator {

// On the current stream.
void upload(void* device, const void* host, size_t size, bool non_blocking);
void download(void* host, const void* device, size_t size, bool non_blocking);

// Completes the copies that the host has now waited for. Throws Misuse if an upload's source has changed.
void complete_transfers();

}  // namespace reins::simulator
