// The functions of libcuda.so.1 that Reins calls, with CUDA's names and error codes.
#include <algorithm>
#include <cstring>

#include "driver/cubin.h"
#include "driver/device.h"
#include "driver/launch.h"
#include "driver/settings.h"

namespace reins::simulator {
namespace {

enum DriverResult : int {
    kSuccess = 0,
    kInvalidValue = 1,
    kNoDevice = 100,
    kInvalidDevice = 101,
    kInvalidImage = 200,
    kInvalidContext = 201,
    kNoBinaryForGpu = 209,
    kNotFound = 500,
    kLaunchFailed = 719,
    kNotSupported = 801,
};

struct LoadedModule {
    Cubin cubin;
    std::map<std::string, Kernel> functions;
};

// cuGetErrorString returns this, which is more specific than the real driver's fixed messages.
thread_local std::string last_error = "no error";

int failed(DriverResult result, const std::string& why) {
    last_error = why;
    return result;
}

}  // namespace

extern "C" {

int cuGetErrorString(int /*result*/, const char** text) {
    *text = last_error.c_str();
    return kSuccess;
}

int cuDriverGetVersion(int* version) {
    *version = 13000;
    return kSuccess;
}

int cuInit(unsigned /*flags*/) {
    return settings().visible.empty() ? failed(kNoDevice, "no CUDA-capable device is detected") : kSuccess;
}

int cuDeviceGetCount(int* count) {
    *count = static_cast<int>(settings().visible.size());
    return kSuccess;
}

int cuDeviceGet(int* device, int ordinal) {
    if (ordinal < 0 || ordinal >= std::ssize(settings().visible))
        return failed(kInvalidDevice, "invalid device ordinal");
    *device = ordinal;
    return kSuccess;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
    constexpr int multiprocessors = 16;
    constexpr int capability_major = 75;
    constexpr int capability_minor = 76;
    const std::map<int, int> values = {{multiprocessors, 132},
                                       {capability_major, settings().capability / 10},
                                       {capability_minor, settings().capability % 10}};
    if (!values.contains(attribute)) return failed(kNotSupported, "that attribute is not simulated");
    *value = values.at(attribute);
    return kSuccess;
}

int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
    *bytes = settings().memory_bytes;
    return kSuccess;
}

int cuDeviceGetUuid_v2(unsigned char* uuid, int device) {
    std::ranges::copy(uuid_of(settings().visible.at(device)), uuid);
    return kSuccess;
}

int cuModuleLoadData(void** module, const void* image) {
    if (selected_gpu() < 0) return failed(kInvalidContext, "invalid device context");
    const std::optional<Cubin> cubin = read_cubin(image);
    if (!cubin || has_fault("no-module")) return failed(kInvalidImage, "device kernel image is invalid");
    if (cubin->capability / 10 != settings().capability / 10 || cubin->capability > settings().capability)
        return failed(kNoBinaryForGpu, "no kernel image is available for execution on the device");
    *module = new LoadedModule{*cubin};
    return kSuccess;
}

int cuModuleUnload(void* module) {
    delete static_cast<LoadedModule*>(module);
    return kSuccess;
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
    auto& loaded = *static_cast<LoadedModule*>(module);
    const auto compiled = loaded.cubin.kernels.find(name);
    const Kernel* on_host = find_host_kernel(name);
    if (compiled == loaded.cubin.kernels.end() || on_host == nullptr)
        return failed(kNotFound, "named symbol not found");
    if (compiled->second.argument_bytes != on_host->argument_bytes)
        return failed(kInvalidImage, "the kernel's arguments differ in size between the cubin and the host");
    Kernel& kernel = loaded.functions[name] = *on_host;
    kernel.max_threads = compiled->second.max_threads.value_or(kMaxBlockThreads);
    *function = &kernel;
    return kSuccess;
}

// A stream's handle is its number.
int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** parameters,
                   void** extra) {
    if (function == nullptr || parameters == nullptr) return failed(kInvalidValue, "invalid argument");
    if (shared_bytes != 0 || extra != nullptr)
        return failed(kNotSupported, "dynamic shared memory and packed parameters are not simulated");
    try {
        launch_kernel(*static_cast<const Kernel*>(function), {grid_x, grid_y, grid_z},
                      {block_x, block_y, block_z}, parameters[0],
                      static_cast<int>(reinterpret_cast<uintptr_t>(stream)));
    } catch (const std::exception& error) {
        return failed(kLaunchFailed, error.what());
    }
    return kSuccess;
}

// libcaffe2_nvrtc.so does not load unless these exist.
#define REINS_NOT_SIMULATED(name)                                \
    int name() {                                                 \
        return failed(kNotSupported, #name " is not simulated"); \
    }
REINS_NOT_SIMULATED(cuCtxGetCurrent)
REINS_NOT_SIMULATED(cuCtxSetCurrent)
REINS_NOT_SIMULATED(cuDevicePrimaryCtxGetState)
REINS_NOT_SIMULATED(cuDevicePrimaryCtxRetain)
REINS_NOT_SIMULATED(cuFuncGetAttribute)
REINS_NOT_SIMULATED(cuFuncSetAttribute)
REINS_NOT_SIMULATED(cuFuncSetCacheConfig)
REINS_NOT_SIMULATED(cuLaunchCooperativeKernel)
REINS_NOT_SIMULATED(cuLinkAddData_v2)
REINS_NOT_SIMULATED(cuLinkComplete)
REINS_NOT_SIMULATED(cuLinkCreate_v2)
REINS_NOT_SIMULATED(cuModuleLoad)
REINS_NOT_SIMULATED(cuModuleLoadDataEx)
REINS_NOT_SIMULATED(cuOccupancyMaxActiveBlocksPerMultiprocessor)
REINS_NOT_SIMULATED(cuPointerGetAttribute)
REINS_NOT_SIMULATED(cuTensorMapEncodeTiled)
// NVRTC asks the driver for its cache, and crashes unless it gets an answer.
REINS_NOT_SIMULATED(cuGetExportTable)
#undef REINS_NOT_SIMULATED
}

}  // namespace reins::simulator
