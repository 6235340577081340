// copy_ and item(), with the temporaries and host syncs that they have on CUDA.
#include <torch/library.h>

#include "driver/transfers.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

bool is_one_memcpy(const at::Tensor& to, const at::Tensor& from) {
    if (to.dtype() != from.dtype() || to.sizes() != from.sizes()) return false;
    return (to.is_contiguous() && from.is_contiguous()) ||
           (to.is_non_overlapping_and_dense() && to.strides() == from.strides());
}

at::Tensor& copy_tensor(at::Tensor& to, const at::Tensor& from, bool non_blocking) {
    const at::Tensor source = from.sizes() == to.sizes() ? from : from.expand(to.sizes());
    if (to.numel() == 0 || to.is_same(from)) return to;
    if (to.is_cuda() && source.is_cuda()) {
        submit_operator("aten::copy_", 1, {source}, {to},
                        [](const Tensors& in, const Tensors& out) { out[0].copy_(in[0]); });
    } else if (is_one_memcpy(to, source)) {
        (to.is_cuda() ? upload : download)(to.data_ptr(), source.const_data_ptr(), to.nbytes(), non_blocking);
    } else {
        // A non-blocking copy converts the dtype on the device, and a blocking copy on the host.
        const at::ScalarType dtype = (to.is_cuda() == non_blocking ? source : to).scalar_type();
        const bool is_direct = to.is_contiguous() && to.scalar_type() == dtype;
        at::Tensor staging = is_direct ? to : at::empty(to.sizes(), to.options().dtype(dtype));
        copy_tensor(staging, source.to(dtype).contiguous(), non_blocking);
        if (!is_direct) to.copy_(staging);
    }
    return to;
}

at::Scalar read_item(const at::Tensor& tensor) {
    TORCH_CHECK(tensor.numel() > 0, "_local_scalar_dense: Empty tensor not supported");
    refuse_in_capture("a host wait (item)");
    at::Scalar value;
    submit_operator("download", 1, {tensor}, {},
                    [&](const Tensors& in, const Tensors&) { value = at::_local_scalar_dense(in[0]); });
    synchronize(clock_of(current_stream()), "item");
    return value;
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    library.impl("copy_", copy_tensor);
    library.impl("_local_scalar_dense", read_item);
}

}  // namespace
}  // namespace reins::simulator
