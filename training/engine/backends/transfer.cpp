#include "engine/backends/transfer.h"

#include <ATen/ATen.h>

namespace reins {

at::Tensor upload(const at::Tensor& host, at::Device device) {
    if (device.is_cpu()) return host;
    at::Tensor copy = at::empty(host.sizes(), host.options().device(device));
    upload_into(copy, host);
    return copy;
}

// The pinned temporary is safe to free: LibTorch does not reuse it until the copy has finished.
void upload_into(const at::Tensor& destination, const at::Tensor& host) {
    if (host.numel() == 0) return;
    destination.copy_(destination.is_cpu() ? host : host.contiguous().pin_memory(), /*non_blocking=*/true);
}

at::Tensor index_tensor(const std::vector<int64_t>& values, at::Device device) {
    return upload(at::tensor(values, at::kLong), device);
}

at::Tensor float_tensor(const std::vector<float>& values, at::Device device) {
    return upload(at::tensor(values, at::kFloat), device);
}

std::vector<float> to_floats(const at::Tensor& tensor) {
    const at::Tensor host = tensor.detach().to(at::kCPU, at::kFloat).contiguous();
    return {host.const_data_ptr<float>(), host.const_data_ptr<float>() + host.numel()};
}

}  // namespace reins
