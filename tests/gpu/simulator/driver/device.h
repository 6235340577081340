// The GPU that this process has selected, its event log, and the simulator's error type.
#pragma once

#include <mutex>
#include <stdexcept>
#include <string>

namespace reins::simulator {

// Something that would be an error, a crash or wrong data on a real GPU.
struct Misuse : std::runtime_error {
    explicit Misuse(const std::string& what) : std::runtime_error("Simulated GPU: " + what) {}
};

// `ordinal` is CUDA's device index, which counts only the visible GPUs.
void select_gpu(int ordinal);
int selected_gpu();
// Throws Misuse for another rank's GPU.
void require_selected(int ordinal);

// Whether REINS_SIMULATED_FAULT is set to `fault`.
bool has_fault(const char* fault);

// Appends "KIND DETAIL" to the GPU's file of REINS_SIMULATED_LOG.
void log_event(const char* kind, const std::string& detail);

// Guards the state of memory, streams and transfers. Device work and waits run without the lock.
std::unique_lock<std::recursive_mutex> lock_device();

}  // namespace reins::simulator
