// A GPU's use, temperature and power, from the driver's NVML library, which is loaded at run time.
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
};

class GpuMonitor {
public:
    // By PCI address, as "00000000:3B:00.0", since NVML numbers GPUs in another order than CUDA may.
    explicit GpuMonitor(const std::string& bus_id, const char* library = "libnvidia-ml.so.1");

    // Empty where there is no NVML, or it does not know the GPU.
    std::optional<GpuHealth> read() const;

private:
    std::shared_ptr<void> library_;
    void* device_ = nullptr;
};

struct GpuStock {
    std::string name;
    int64_t free_bytes = 0;
    int64_t total_bytes = 0;
};

// By the 32 hexadecimal digits of its UUID. Empty where there is no NVML, or it does not know the GPU.
std::optional<GpuStock> read_gpu_stock(const std::string& uuid);
// As "580.65.06". Empty where there is no NVML.
std::string nvidia_driver_version();

}  // namespace reins
