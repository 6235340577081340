// The interface to LibTorch's CUDA libraries. It is implemented in a separate module, libreins-cuda.so, so
// that a CPU rank neither loads nor needs them. Streams and events use c10's device-neutral types.
#pragma once

#include <c10/core/Device.h>
#include <c10/util/intrusive_ptr.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace c10d {
class Backend;
class Store;
}  // namespace c10d

namespace reins {

// In bytes.
struct GpuMemory {
    int64_t allocated = 0;  // by live tensors
    int64_t reserved = 0;   // by LibTorch's allocator, including its cached blocks
    int64_t peak_reserved = 0;
};
struct GpuCapacity {
    int64_t free = 0;  // as the driver reports it, so excluding the allocator's cached blocks
    int64_t total = 0;
};

// A captured CUDA graph. It keeps the addresses and scalars that it was captured with.
class Graph {
public:
    virtual ~Graph() = default;
    // Launches on the current stream.
    virtual void replay() = 0;
};

// Every method except select() applies to the selected GPU.
class CudaRuntime {
public:
    virtual ~CudaRuntime() = default;

    virtual void select(c10::Device device) = 0;
    virtual int compute_capability() const = 0;  // 90 for 9.0
    // The PCI address, in NVML's format.
    virtual std::string bus_id() const = 0;

    // Thread-safe.
    virtual GpuMemory memory() const = 0;
    virtual GpuCapacity capacity() const = 0;
    // Synchronizes, and returns the allocator's cached blocks to the driver.
    virtual void empty_cache() = 0;

    // This thread's current stream, as a CUstream.
    virtual void* current_stream() const = 0;
    // Records, without running, what `work` enqueues on the current stream, which must not be the default
    // stream. If `sibling` is not null, the two graphs share a memory pool, and must never run concurrently.
    virtual std::unique_ptr<Graph> capture(const std::function<void()>& work, Graph* sibling) = 0;

    virtual std::string nccl_version() const = 0;
    virtual c10::intrusive_ptr<c10d::Backend> make_nccl_group(const c10::intrusive_ptr<c10d::Store>& store,
                                                              int rank, int ranks,
                                                              std::chrono::milliseconds timeout) = 0;
};

// Loads the module on the first call, which must precede any use of LibTorch. REINS_CUDA_MODULE overrides the
// module's path. Throws InputError.
CudaRuntime& cuda_runtime();

}  // namespace reins

// The module's entry point. The runtime is never freed.
extern "C" reins::CudaRuntime* reins_cuda_runtime();
