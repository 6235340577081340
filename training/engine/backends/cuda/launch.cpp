#include "engine/backends/cuda/launch.h"

#include <map>

#include "engine/backends/cuda/compiler.h"
#include "engine/backends/cuda/runtime.h"

namespace reins::gpu {
namespace {

// A CUDA driver function, which returns 0 on success.
template <typename... Arguments>
class DriverFunction {
public:
    explicit DriverFunction(const char* name)
        : name_(name), function_(reinterpret_cast<int (*)(Arguments...)>(cuda_function(name))) {}

    void operator()(Arguments... arguments) const {
        const int status = function_(arguments...);
        if (status == 0) return;
        const char* text = nullptr;
        reinterpret_cast<int (*)(int, const char**)>(cuda_function("cuGetErrorString"))(status, &text);
        throw std::runtime_error(c10::str(name_, " failed: ", text != nullptr ? text : "unknown error"));
    }

private:
    const char* name_;
    int (*function_)(Arguments...);
};

#define REINS_KERNEL_NAME(name, Arguments) #name,
constexpr std::array kKernelNames = {REINS_CUDA_KERNELS(REINS_KERNEL_NAME)};
#undef REINS_KERNEL_NAME

// Loads all kernels up front, since nothing may be loaded during graph capture.
const std::map<std::string, void*>& loaded_kernels() {
    static const auto kernels = [] {
        const std::string code = cached_kernels(cuda_runtime().compute_capability());
        cuda_runtime().current_stream();  // makes the CUDA context current
        void* module = nullptr;
        DriverFunction<void**, const void*>("cuModuleLoadData")(&module, code.data());
        const DriverFunction<void**, void*, const char*> find("cuModuleGetFunction");
        std::map<std::string, void*> found;
        for (const char* name : kKernelNames) find(&found[name], module, name);
        return found;
    }();
    return kernels;
}

void launch_kernel(void* kernel, Grid grid, int threads, const void* arguments) {
    using Size = unsigned;
    static const DriverFunction<void*, Size, Size, Size, Size, Size, Size, Size, void*, const void**, void**>
        launch("cuLaunchKernel");
    if (grid.x * grid.y * grid.z == 0) return;
    launch(kernel, grid.x, grid.y, grid.z, threads, 1, 1, 0, cuda_runtime().current_stream(), &arguments,
           nullptr);
}

}  // namespace

void load_kernels() {
    loaded_kernels();
}

#define REINS_DEFINE_LAUNCH(name, Arguments)                                 \
    void launch_##name(Grid grid, int threads, const Arguments& arguments) { \
        static void* const kernel = loaded_kernels().at(#name);              \
        launch_kernel(kernel, grid, threads, &arguments);                    \
    }
REINS_CUDA_KERNELS(REINS_DEFINE_LAUNCH)
#undef REINS_DEFINE_LAUNCH

Matrix matrix_of(const at::Tensor& tensor) {
    if (!tensor.defined()) return {};
    const bool is_bfloat16 = tensor.scalar_type() == at::kBFloat16;
    bool is_readable = tensor.is_cuda() && (is_bfloat16 || tensor.scalar_type() == at::kFloat);
    for (int64_t dim = tensor.dim() - 1, dense_stride = 1; dim >= (tensor.dim() > 1 ? 1 : 0);
         dense_stride *= tensor.size(dim--))
        is_readable = is_readable && (tensor.size(dim) == 1 || tensor.stride(dim) == dense_stride);
    TORCH_CHECK(is_readable, "The CUDA kernels cannot read ", tensor.toString(), tensor.sizes(),
                " with strides ", tensor.strides());
    return {tensor.data_ptr(), tensor.dim() > 1 ? tensor.stride(0) : 0, is_bfloat16 ? 1 : 0};
}

}  // namespace reins::gpu
