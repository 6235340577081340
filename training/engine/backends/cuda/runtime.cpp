#include "engine/backends/cuda/runtime.h"

#include <dlfcn.h>

#include "base/files/files.h"
#include "base/problem.h"

namespace reins {
namespace {

CudaRuntime* load_cuda_module() {
    const std::string override_path = environment("REINS_CUDA_MODULE");
    const fs::path file = override_path.empty() ? module_path("libreins-cuda.so") : fs::path(override_path);
    if (override_path.empty() && !fs::exists(file)) {
        throw InputError("devices.type", "Reins was built with a LibTorch that has no CUDA.",
                         "Set devices.type to cpu, or build again without REINS_LIBTORCH.");
    }
    void* module = dlopen(file.c_str(), RTLD_LAZY);
    void* entry = module != nullptr ? dlsym(module, "reins_cuda_runtime") : nullptr;
    if (entry == nullptr) {
        throw InputError("devices.type",
                         std::string("LibTorch's CUDA libraries do not load: ") + dlerror() + ".",
                         "Run `reins setup` without --cpu to fetch them, or set devices.type to cpu.");
    }
    return reinterpret_cast<decltype(&reins_cuda_runtime)>(entry)();
}

}  // namespace

CudaRuntime& cuda_runtime() {
    static CudaRuntime* const runtime = load_cuda_module();
    return *runtime;
}

}  // namespace reins
