// Tensors on the simulated device, and their host aliases, on which LibTorch's CPU kernels compute.
#pragma once

#include <ATen/ATen.h>

#include <unordered_map>

#include "driver/work.h"

namespace reins::simulator {

c10::Allocator* device_allocator();
c10::Allocator* pinned_allocator();
at::Device own_device();
// This thread's current GPU. As in CUDA it is 0 on a new thread, whichever GPU the rank has selected.
c10::DeviceIndex& current_device();

// Throws Misuse unless `tensor` is on the device or undefined.
void require_on_device(const at::Tensor& tensor, const std::string& user);
// Adds the span from the tensor's first element to its last. Undefined and empty tensors add nothing.
void add_span(std::vector<Span>& spans, const at::Tensor& tensor, bool is_write);
at::Tensor empty_on_device_like(const at::Tensor& host);

// An alias does not keep the device's memory alive. Aliases share tensors and storages as their originals do,
// since CPU kernels look at both.
class HostAliases {
public:
    // A tensor that is not on the device is returned unchanged.
    at::Tensor operator()(const at::Tensor& tensor);

private:
    std::unordered_map<const c10::TensorImpl*, at::Tensor> tensors_;
    std::unordered_map<const c10::StorageImpl*, c10::Storage> storages_;
};

using Tensors = std::vector<at::Tensor>;

// Submits `compute`, which receives the host aliases of `inputs` and `outputs`. Any of them may be undefined.
void submit_operator(const std::string& name, int kernels, const Tensors& inputs, const Tensors& outputs,
                     std::function<void(const Tensors& inputs, const Tensors& outputs)> compute);

}  // namespace reins::simulator
