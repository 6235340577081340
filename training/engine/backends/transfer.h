// Moving small tensors between the host and the rank's device.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace reins {

// Copying from pageable memory would wait for all earlier GPU work. These functions go through pinned memory,
// and do not block.
at::Tensor upload(const at::Tensor& host, at::Device device);
void upload_into(const at::Tensor& destination, const at::Tensor& host);
at::Tensor index_tensor(const std::vector<int64_t>& values, at::Device device);
at::Tensor float_tensor(const std::vector<float>& values, at::Device device);

// Synchronizes with the device.
std::vector<float> to_floats(const at::Tensor& tensor);

}  // namespace reins
