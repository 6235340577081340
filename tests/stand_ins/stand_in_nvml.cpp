// Answers as NVML does for one GPU, which has no power sensor.
#include <cstdint>
#include <cstring>

namespace {

constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;
unsigned celsius = 71;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVML's names
extern "C" {

struct Utilization {
    unsigned gpu;
    unsigned memory;
};

struct Memory {
    uint64_t total;
    uint64_t free;
    uint64_t used;
};

int nvmlInit_v2() {
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* id, void** device) {
    *device = &celsius;
    return std::strcmp(id, "00000000:3B:00.0") == 0 ? 0 : kNotFound;
}

int nvmlDeviceGetUtilizationRates(void* /*device*/, Utilization* rates) {
    *rates = {97, 40};
    return 0;
}

int nvmlDeviceGetTemperature(void* device, int sensor, unsigned* degrees) {
    *degrees = *static_cast<unsigned*>(device);
    return sensor == 0 ? 0 : kNotSupported;
}

int nvmlDeviceGetPowerUsage(void* /*device*/, unsigned* /*milliwatts*/) {
    return kNotSupported;
}

int nvmlDeviceGetMemoryInfo(void* /*device*/, Memory* memory) {
    *memory = {80'000'000'000, 1, 2};
    return 0;
}
}
// NOLINTEND(readability-identifier-naming)
