#include "base/hardware/nvml.h"

#include <dlfcn.h>

#include <array>

namespace reins {
namespace {

// NVML functions return 0 on success. A function that an old driver lacks counts as failed.
template <typename... Arguments>
bool nvml_call(void* library, const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library, name));
    return function != nullptr && function(arguments...) == 0;
}

// Null if NVML is unavailable. It is never shut down.
void* initialized_nvml() {
    static void* const library = [] {
        void* opened = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NODELETE);
        return opened != nullptr && nvml_call(opened, "nvmlInit_v2") ? opened : nullptr;
    }();
    return library;
}

}  // namespace

GpuMonitor::GpuMonitor(const std::string& bus_id, const char* library) {
    void* opened = ::dlopen(library, RTLD_NOW | RTLD_NODELETE);
    if (opened == nullptr || !nvml_call(opened, "nvmlInit_v2")) return;
    library_.reset(opened, [](void* handle) { nvml_call(handle, "nvmlShutdown"); });
    if (!nvml_call(opened, "nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device_)) library_.reset();
}

std::optional<GpuHealth> GpuMonitor::read() const {
    if (!library_) return std::nullopt;
    const auto query = [&](const char* name, auto... arguments) {
        return nvml_call(library_.get(), name, device_, arguments...);
    };
    GpuHealth health;
    std::array<unsigned, 2> busy{};    // the GPU, and its memory bus
    std::array<uint64_t, 3> memory{};  // total, free and used
    unsigned reading = 0;
    constexpr int die_sensor = 0;
    if (query("nvmlDeviceGetUtilizationRates", busy.data())) health.use_percent = busy[0];
    if (query("nvmlDeviceGetTemperature", die_sensor, &reading)) health.celsius = reading;
    if (query("nvmlDeviceGetPowerUsage", &reading)) health.watts = reading / 1000.0;
    if (query("nvmlDeviceGetMemoryInfo", memory.data())) health.memory_total_bytes = memory[0];
    return health;
}

std::optional<GpuMemoryInfo> read_gpu_memory_info(const std::string& uuid) {
    void* library = initialized_nvml();
    if (library == nullptr || uuid.size() != 32) return std::nullopt;
    std::string dashed = uuid;
    for (const size_t at : {20, 16, 12, 8}) dashed.insert(at, 1, '-');
    for (const std::string& id : {"GPU-" + dashed, "MIG-" + dashed}) {
        void* device = nullptr;
        std::array<uint64_t, 3> memory{};  // total, free and used
        if (!nvml_call(library, "nvmlDeviceGetHandleByUUID", id.c_str(), &device) ||
            !nvml_call(library, "nvmlDeviceGetMemoryInfo", device, memory.data()))
            continue;
        std::array<char, 96> name{};
        nvml_call(library, "nvmlDeviceGetName", device, name.data(), static_cast<unsigned>(name.size() - 1));
        return GpuMemoryInfo{name.data(), static_cast<int64_t>(memory[1]), static_cast<int64_t>(memory[0])};
    }
    return std::nullopt;
}

std::string nvidia_driver_version() {
    std::array<char, 96> version{};
    if (void* library = initialized_nvml())
        nvml_call(library, "nvmlSystemGetDriverVersion", version.data(),
                  static_cast<unsigned>(version.size() - 1));
    return version.data();
}

}  // namespace reins
