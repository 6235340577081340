// The backend that these tests run on: the default for the CPU, or with REINS_TEST_DEVICE a GPU's.
#pragma once

#include <ATen/ATen.h>

#include "base/files/files.h"
#include "engine/backends/backend.h"
#include "engine/backends/cuda/runtime.h"

inline at::Device tested_device() {
    const std::string name = reins::environment("REINS_TEST_DEVICE");
    return {name.empty() ? "cpu" : name};
}

inline const reins::Backend& tested_backend() {
    static const reins::Backend* const backend = [] {
        if (tested_device().is_cpu()) return &reins::default_backend(at::kCPU);
        reins::cuda_runtime().select(tested_device());
        return reins::environment("REINS_KERNELS") == "libtorch" ? &reins::libtorch_backend()
                                                                 : &reins::cuda_backend();
    }();
    return *backend;
}

inline at::Tensor on_device(const at::Tensor& host) {
    return host.to(tested_device());
}

// The norm of the difference over the norm. `exact` is float64, on the CPU.
inline double relative_error(const at::Tensor& ours, const at::Tensor& exact) {
    return ((ours.cpu().to(at::kDouble) - exact).norm() / exact.norm().clamp_min(1e-30)).item<double>();
}
