// Answers as libcuda.so.1 does for one GPU of 80 GB, as far as preflight asks.
#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

int cuDriverGetVersion(int* version) {
    *version = 13000;
    return 0;
}

int cuInit(unsigned /*flags*/) {
    return 0;
}

int cuDeviceGetCount(int* count) {
    *count = 1;
    return 0;
}

// Compute capability 9.9.
int cuDeviceGetAttribute(int* value, int /*attribute*/, int /*device*/) {
    *value = 9;
    return 0;
}

int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
    *bytes = 80'000'000'000;
    return 0;
}
}
// NOLINTEND(readability-identifier-naming)
