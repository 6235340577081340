// Offloads frozen weights to host memory, and loads them onto their device only while they are in use.
#pragma once

#include "engine/models/parameter.h"

namespace reins {

// Does nothing if it has no parameters.
class Offload {
public:
    Offload() = default;
    // Offloads `parameters` immediately, except those in `resident`, which another model computes with.
    Offload(const Parameters& parameters, const Parameters& resident);

    // Keeps the weights on their device for its lifetime.
    class OnDeviceGuard {
    public:
        explicit OnDeviceGuard(const Offload& offload);
        OnDeviceGuard(const OnDeviceGuard&) = delete;
        OnDeviceGuard& operator=(const OnDeviceGuard&) = delete;
        ~OnDeviceGuard() { offload_.release_device_memory(); }

    private:
        const Offload& offload_;
    };

    int64_t bytes() const { return bytes_; }

private:
    struct OffloadedTensor {
        std::shared_ptr<Parameter> parameter;
        at::Tensor Parameter::*field;
        at::Tensor meta;     // a meta tensor with the shape and dtype
        int64_t offset = 0;  // in bytes, into the concatenated slabs
    };

    void release_device_memory() const;

    std::vector<OffloadedTensor> offloaded_;
    // All tensors' bytes, concatenated. LibTorch rounds each pinned allocation up to a power of two, so slabs
    // have such a size, and a tensor may span several slabs.
    std::vector<at::Tensor> slabs_;
    at::Device device_ = at::kCPU;
    int64_t bytes_ = 0;
};

}  // namespace reins
