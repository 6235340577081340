// LibTorch's fused RMS norm, which only CUDA has.
#include <torch/library.h>

#include "driver/device.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

std::tuple<at::Tensor, at::Tensor> fused_rms_norm(const at::Tensor& input, at::IntArrayRef shape,
                                                  const std::optional<at::Tensor>& weight,
                                                  std::optional<double> epsilon) {
    if (shape.size() != 1 || !epsilon || input.scalar_type() == at::kDouble)
        throw Misuse("the RMS norm is simulated over one dimension, with an epsilon, in at most 32 bits.");
    std::vector<int64_t> per_row = input.sizes().vec();
    per_row.back() = 1;
    const Tensors results = {at::empty(input.sizes(), input.options()),
                             at::empty(per_row, input.options().dtype(at::kFloat))};
    submit_operator("aten::_fused_rms_norm", 1, {input.contiguous(), weight.value_or(at::Tensor())}, results,
                    [epsilon](const Tensors& in, const Tensors& out) {
                        const at::Tensor upcast = in[0].to(at::kFloat);
                        out[1].copy_((upcast.square().mean(-1, true) + *epsilon).rsqrt());
                        out[0].copy_(in[1].defined() ? upcast * out[1] * in[1] : upcast * out[1]);
                    });
    return {results[0], results[1]};
}

std::tuple<at::Tensor, at::Tensor> fused_rms_norm_backward(const at::Tensor& grad_output,
                                                           const at::Tensor& input, at::IntArrayRef shape,
                                                           const at::Tensor& inverse_rms,
                                                           const std::optional<at::Tensor>& weight,
                                                           std::array<bool, 2> output_mask) {
    const Tensors gradients = {output_mask[0] ? at::empty(input.sizes(), input.options()) : at::Tensor(),
                               output_mask[1] ? at::empty(shape, input.options()) : at::Tensor()};
    submit_operator(
        "aten::_fused_rms_norm_backward", output_mask[0] + output_mask[1],
        {grad_output.contiguous(), input.contiguous(), inverse_rms, weight.value_or(at::Tensor())}, gradients,
        [](const Tensors& in, const Tensors& out) {
            const at::Tensor upcast = in[0].to(at::kFloat);
            const at::Tensor normed = in[1] * in[2];
            const at::Tensor grad_normed = in[3].defined() ? upcast * in[3] : upcast;
            if (out[0].defined())
                out[0].copy_((grad_normed - normed * (grad_normed * normed).mean(-1, true)) * in[2]);
            if (out[1].defined()) out[1].copy_((upcast * normed).view({-1, normed.size(-1)}).sum(0));
        });
    return {gradients[0], gradients[1]};
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    library.impl("_fused_rms_norm", fused_rms_norm);
    library.impl("_fused_rms_norm_backward", fused_rms_norm_backward);
}

}  // namespace
}  // namespace reins::simulator
