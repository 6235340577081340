// libnvidia-ml.so.1 for the simulated GPUs. It shows every GPU as free, with steady sensor readings.
#include <cstdio>

#include "driver/settings.h"

namespace {

using reins::simulator::settings;

constexpr int kNvmlNotFound = 6;

// The GPUs are identical, so they share one handle.
int find_handle(std::string (*name_of)(int), const char* name, const void** device) {
    *device = &settings();
    for (int gpu = 0; gpu < settings().gpus; ++gpu) {
        if (name_of(gpu) == name) return 0;
    }
    return kNvmlNotFound;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
    return 0;
}

int nvmlShutdown() {
    return 0;
}

int nvmlSystemGetDriverVersion(char* version, unsigned size) {
    std::snprintf(version, size, "580.0");
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* id, const void** device) {
    return find_handle(reins::simulator::bus_id_of, id, device);
}

int nvmlDeviceGetHandleByUUID(const char* uuid, const void** device) {
    return find_handle(reins::simulator::uuid_text_of, uuid, device);
}

int nvmlDeviceGetName(void* /*device*/, char* name, unsigned size) {
    std::snprintf(name, size, "Simulated GPU");
    return 0;
}

int nvmlDeviceGetMemoryInfo(void* /*device*/, uint64_t* total_free_used) {
    total_free_used[0] = total_free_used[1] = settings().memory_bytes;
    total_free_used[2] = 0;
    return 0;
}

int nvmlDeviceGetUtilizationRates(void* /*device*/, unsigned* gpu_and_memory) {
    gpu_and_memory[0] = gpu_and_memory[1] = 50;
    return 0;
}

int nvmlDeviceGetTemperature(void* /*device*/, int /*sensor*/, unsigned* celsius) {
    *celsius = 50;
    return 0;
}

int nvmlDeviceGetPowerUsage(void* /*device*/, unsigned* milliwatts) {
    *milliwatts = 300'000;
    return 0;
}
}
