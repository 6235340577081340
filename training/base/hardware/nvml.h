// GPU utilization, temperature, power and memory from the driver's NVML library, loaded at run time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace reins {

// A field that the driver does not report is empty.
struct GpuHealth {
    std::optional<double> use_percent;
    std::optional<double> celsius;
    std::optional<double> watts;
    std::optional<double> memory_total_bytes;

    bool operator==(const GpuHealth&) const = default;
};

class GpuMonitor {
public:
    // Takes a PCI address such as "00000000:3B:00.0", since NVML and CUDA may number GPUs differently.
    explicit GpuMonitor(const std::string& bus_id, const char* library = "libnvidia-ml.so.1");

    // Empty if NVML is unavailable or does not know the GPU.
    std::optional<GpuHealth> read() const;

private:
    std::shared_ptr<void> library_;
    void* device_ = nullptr;
};

struct GpuMemoryInfo {
    std::string name;
    int64_t free_bytes = 0;
    int64_t total_bytes = 0;
};

// `uuid` is 32 hexadecimal digits. Empty if NVML is unavailable or does not know the GPU.
std::optional<GpuMemoryInfo> read_gpu_memory_info(const std::string& uuid);
// For example "580.65.06". Empty if NVML is unavailable.
std::string nvidia_driver_version();

}  // namespace reins
