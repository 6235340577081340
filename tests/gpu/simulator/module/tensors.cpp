#include "module/tensors.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include <cstring>

#include "driver/device.h"

namespace reins::simulator {
namespace {

constexpr c10::DispatchKeySet kCudaKeys(c10::DispatchKey::CUDA);

struct DeviceAllocator : c10::Allocator {
    c10::DataPtr allocate(size_t size) override {
        if (size == 0) return {nullptr, own_device()};
        try {
            void* address = allocate_device(size);
            return {address, address, free_allocation, own_device()};
        } catch (const OutOfDeviceMemory& error) {
            C10_THROW_ERROR(OutOfMemoryError, error.what());
        }
    }

    void copy_data(void* to, const void* from, size_t size) const override {
        if (size == 0) return;
        submit(
            {"memcpy", 1, {span_at(to, size, true), span_at(from, size, false)}, [size](Tick, auto& spans) {
                 std::memcpy(spans[0].host(), spans[1].host(), size);
             }});
    }
};

struct PinnedAllocator : c10::Allocator {
    c10::DataPtr allocate(size_t size) override {
        if (size == 0) return {nullptr, at::kCPU};
        void* address = allocate_pinned(size);
        return {address, address, free_allocation, at::kCPU};
    }

    void copy_data(void* to, const void* from, size_t size) const override {
        default_copy_data(to, from, size);
    }
};

void check_placement(std::optional<at::Device> device, std::optional<bool> is_pinned) {
    require_selected(device && device->has_index() ? device->index() : current_device());
    TORCH_CHECK(!is_pinned.value_or(false), "Only dense CPU tensors can be pinned");
}

at::Tensor empty_dense(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                       std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                       std::optional<bool> is_pinned, std::optional<at::MemoryFormat> format) {
    check_placement(device, is_pinned);
    return at::detail::empty_generic(sizes, device_allocator(), kCudaKeys, c10::dtype_or_default(dtype),
                                     format);
}

at::Tensor empty_with_strides(at::IntArrayRef sizes, at::IntArrayRef strides,
                              std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                              std::optional<at::Device> device, std::optional<bool> is_pinned) {
    check_placement(device, is_pinned);
    return at::detail::empty_strided_generic(sizes, strides, device_allocator(), kCudaKeys,
                                             c10::dtype_or_default(dtype));
}

size_t storage_bytes_for(const at::Tensor& tensor) {
    return at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize(),
                                            tensor.storage_offset());
}

void grow_storage(const at::Tensor& tensor) {
    const c10::Storage& storage = tensor.storage();
    const size_t needed = storage_bytes_for(tensor);
    if (needed <= storage.nbytes()) return;
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    c10::DataPtr larger = device_allocator()->allocate(needed);
    device_allocator()->copy_data(larger.get(), storage.data(), storage.nbytes());
    storage.set_data_ptr_noswap(std::move(larger));
    storage.set_nbytes(needed);
}

const at::Tensor& resize(const at::Tensor& tensor, at::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> /*format*/) {
    if (tensor.sizes() == sizes) return tensor;
    tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
    grow_storage(tensor);
    return tensor;
}

at::Tensor& set_storage(at::Tensor& tensor, at::Storage storage, int64_t offset, at::IntArrayRef sizes,
                        at::IntArrayRef strides) {
    if (storage.device() != tensor.device()) throw Misuse("wrong device: set_ got a storage on the CPU.");
    c10::TensorImpl* impl = tensor.unsafeGetTensorImpl();
    impl->set_storage_keep_dtype(std::move(storage));
    impl->set_storage_offset(offset);
    strides.empty() ? impl->set_sizes_contiguous(sizes) : impl->set_sizes_and_strides(sizes, strides);
    grow_storage(tensor);
    return tensor;
}

void record_tensor_on_stream(at::Tensor& tensor, at::Stream stream) {
    record_stream(tensor.storage().data(), static_cast<int>(stream.id()));
}

// None of these launches a kernel.
TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    library.impl("empty.memory_format", empty_dense);
    library.impl("empty_strided", empty_with_strides);
    library.impl("resize_", resize);
    library.impl("set_.source_Storage_storage_offset", set_storage);
    library.impl("set_.source_Storage",
                 static_cast<at::Tensor& (*)(at::Tensor&, at::Storage)>(at::native::set_));
    library.impl("set_.source_Tensor", at::native::set_tensor_);
    library.impl("is_set_to", at::native::is_set_to);
    library.impl("as_strided", at::native::as_strided_tensorimpl);
    library.impl("view", at::native::view);
    library.impl("_reshape_alias", at::native::_reshape_alias);
    library.impl("unfold", at::native::unfold);
    library.impl("record_stream", record_tensor_on_stream);
}

}  // namespace

c10::Allocator* device_allocator() {
    static auto* const allocator = new DeviceAllocator;
    return allocator;
}

c10::Allocator* pinned_allocator() {
    static auto* const allocator = new PinnedAllocator;
    return allocator;
}

at::Device own_device() {
    return {at::kCUDA, static_cast<c10::DeviceIndex>(selected_gpu())};
}

c10::DeviceIndex& current_device() {
    thread_local c10::DeviceIndex device = 0;
    return device;
}

void require_on_device(const at::Tensor& tensor, const std::string& user) {
    if (tensor.defined() && !tensor.is_cuda()) throw Misuse("wrong device: " + user + " got a CPU tensor.");
}

void add_span(std::vector<Span>& spans, const at::Tensor& tensor, bool is_write) {
    if (!tensor.defined() || !tensor.is_cuda() || tensor.numel() == 0) return;
    const size_t size = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
    spans.push_back(span_at(tensor.const_data_ptr(), size, is_write));
}

at::Tensor empty_on_device_like(const at::Tensor& host) {
    return at::empty_like(host, host.options().device(own_device()));
}

at::Tensor HostAliases::operator()(const at::Tensor& tensor) {
    if (!tensor.defined() || !tensor.is_cuda()) return tensor;
    at::Tensor& alias = tensors_[tensor.unsafeGetTensorImpl()];
    if (alias.defined()) return alias;
    if (tensor.numel() == 0) return alias = at::empty(tensor.sizes(), at::TensorOptions(tensor.dtype()));
    c10::Storage& storage = storages_[tensor.storage().unsafeGetStorageImpl()];
    if (!storage) {
        const size_t size = tensor.storage().nbytes();
        storage = c10::Storage(c10::Storage::use_byte_size_t(), size,
                               c10::DataPtr(span_at(tensor.storage().data(), size, false).host(), at::kCPU));
    }
    alias = at::detail::make_tensor<c10::TensorImpl>(
        c10::Storage(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
    alias.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                       tensor.storage_offset());
    return alias;
}

void submit_operator(const std::string& name, int kernels, const Tensors& inputs, const Tensors& outputs,
                     std::function<void(const Tensors&, const Tensors&)> compute) {
    Work work{name, kernels};
    HostAliases aliases;
    const auto alias_all = [&](Tensors tensors, bool is_write) {
        for (at::Tensor& tensor : tensors) {
            require_on_device(tensor, name);
            add_span(work.spans, tensor, is_write);
            tensor = aliases(tensor);
        }
        return tensors;
    };
    work.run = [compute = std::move(compute), in = alias_all(inputs, false), out = alias_all(outputs, true)](
                   Tick, std::vector<Span>&) {
        const at::AutoDispatchBelowADInplaceOrView no_autograd;
        compute(in, out);
    };
    submit(std::move(work));
}

}  // namespace reins::simulator
