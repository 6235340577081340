// libreins-cuda.so: the only code that links LibTorch's CUDA libraries, and so needs a real GPU.
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "engine/backends/cuda/runtime.h"

namespace reins {
namespace {

struct TorchGraph : Graph {
    // Bypasses CUDAGraph::replay(), which also updates LibTorch's random state. Reins does not use that
    // state.
    void replay() override {
        C10_CUDA_CHECK(cudaGraphLaunch(graph.raw_cuda_graph_exec(), c10::cuda::getCurrentCUDAStream()));
    }

    at::cuda::CUDAGraph graph;
};

class TorchRuntime : public CudaRuntime {
public:
    void select(c10::Device device) override {
        // The KV pool and the update alternate in the same memory, which fixed segments would fragment.
        if (std::getenv("PYTORCH_ALLOC_CONF") == nullptr && std::getenv("PYTORCH_CUDA_ALLOC_CONF") == nullptr)
            c10::CachingAllocator::setAllocatorSettings("expandable_segments:True");
        at::globalContext().lazyInitDevice(c10::kCUDA);
        index_ = device.index();
        c10::cuda::set_device(index_);
        // cuDNN's attention builds a plan for each new shape, and packed batches rarely repeat one.
        at::globalContext().setSDPUseCuDNN(false);
        // Otherwise cuBLAS may reduce a split-K matmul in bfloat16.
        at::globalContext().setAllowBF16ReductionCuBLAS(false);
    }

    int compute_capability() const override { return 10 * properties().major + properties().minor; }

    std::string bus_id() const override {
        const cudaDeviceProp& gpu = properties();
        std::array<char, 32> id{};
        std::snprintf(id.data(), id.size(), "%08X:%02X:%02X.0", gpu.pciDomainID, gpu.pciBusID,
                      gpu.pciDeviceID);
        return id.data();
    }

    GpuMemory memory() const override {
        const auto stats = c10::cuda::CUDACachingAllocator::getDeviceStats(index_);
        return {stats.allocated_bytes.front().current, stats.reserved_bytes.front().current,
                stats.reserved_bytes.front().peak};
    }

    GpuCapacity capacity() const override {
        const auto [free, total] = c10::cuda::CUDACachingAllocator::get()->getMemoryInfo(index_);
        return {static_cast<int64_t>(free), static_cast<int64_t>(total)};
    }

    void empty_cache() override {
        c10::cuda::device_synchronize();
        c10::cuda::CUDACachingAllocator::emptyCache();
    }

    void* current_stream() const override {
        // Driver calls need a current context, which autograd's thread may not have yet.
        thread_local const cudaError_t made_current = cudaSetDevice(index_);
        C10_CUDA_CHECK(made_current);
        return c10::cuda::getCurrentCUDAStream(index_).stream();
    }

    std::unique_ptr<Graph> capture(const std::function<void()>& work, Graph* sibling) override {
        auto captured = std::make_unique<TorchGraph>();
        const at::cuda::MempoolId_t pool = sibling != nullptr
                                               ? static_cast<TorchGraph*>(sibling)->graph.pool()
                                               : at::cuda::graph_pool_handle();
        // Thread-local mode, since NCCL's watchdog thread keeps querying its events.
        captured->graph.capture_begin(pool, cudaStreamCaptureModeThreadLocal);
        std::exception_ptr failure;
        try {
            work();
        } catch (...) {
            failure = std::current_exception();
        }
        // The stream must leave capture mode even after a failure. Report the first error.
        try {
            captured->graph.capture_end();
        } catch (const c10::Error&) {
            if (!failure) failure = std::current_exception();
            leave_pool(pool);
            static_cast<void>(captured.release());  // LibTorch cannot destroy a graph in this state
        }
        if (failure) std::rethrow_exception(failure);
        return captured;
    }

    std::string nccl_version() const override { return c10d::getNcclVersion(); }

    c10::intrusive_ptr<c10d::Backend> make_nccl_group(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                                      int ranks, std::chrono::milliseconds timeout) override {
        const auto options = c10d::ProcessGroupNCCL::Options::create();
        options->timeout = timeout;
        return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, ranks, options);
    }

private:
    const cudaDeviceProp& properties() const { return *at::cuda::getDeviceProperties(index_); }

    // A failed capture can leave both allocators recording, and then they never return memory to the driver.
    void leave_pool(at::cuda::MempoolId_t pool) const {
        try {
            c10::cuda::CUDACachingAllocator::endAllocateToPool(index_, pool);
            c10::cuda::CUDACachingAllocator::releasePool(index_, pool);
            at::getHostAllocator(at::kCUDA)->end_allocate_to_pool(pool);
        } catch (const c10::Error&) {
            // The allocators had already stopped recording when the capture failed.
        }
    }

    c10::DeviceIndex index_ = 0;
};

}  // namespace
}  // namespace reins

extern "C" reins::CudaRuntime* reins_cuda_runtime() {
    return new reins::TorchRuntime;
}
