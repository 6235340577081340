// Activation, RMS norm and RoPE, each as one fused kernel in the forward and the backward pass.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/backends/cuda/cuda_backend.h"
#include "engine/backends/cuda/launch.h"
#include "engine/backends/views.h"

namespace reins::gpu {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

ActivationFn kernel_activation(Activation activation) {
    return activation == Activation::Silu   ? ActivationFn::Silu
           : activation == Activation::Relu ? ActivationFn::Relu
           : activation == Activation::Gelu ? ActivationFn::Gelu
                                            : ActivationFn::GeluTanh;
}

struct FusedActivation : torch::autograd::Function<FusedActivation> {
    static at::Tensor forward(AutogradContext* context, ActivationFn activation_fn, const at::Tensor& input,
                              bool is_gated) {
        context->save_for_backward({input});
        context->saved_data["activation_fn"] = static_cast<int>(activation_fn);
        const GateHalves halves(input, is_gated);
        at::Tensor out = input.new_empty(halves.gate.sizes());
        const ColumnTiles columns(out.size(1));
        launch_activate({out.size(0), columns.count}, columns.threads,
                        {matrix_of(halves.gate), matrix_of(halves.up), matrix_of(out),
                         static_cast<int>(out.size(1)), activation_fn});
        return out;
    }

    static variable_list backward(AutogradContext* context, const variable_list& grad_outputs) {
        const at::Tensor input = context->get_saved_variables()[0];
        const at::Tensor grad_output = token_rows(grad_outputs[0]);
        const at::Tensor grad_input = input.new_empty(input.sizes());
        const bool is_gated = grad_output.size(1) < input.size(1);
        const GateHalves halves(input, is_gated);
        const GateHalves grads(grad_input, is_gated);
        const ColumnTiles columns(grad_output.size(1));
        launch_activate_backward(
            {grad_output.size(0), columns.count}, columns.threads,
            {matrix_of(halves.gate), matrix_of(halves.up), matrix_of(grad_output), matrix_of(grads.gate),
             matrix_of(grads.up), static_cast<int>(grad_output.size(1)),
             static_cast<ActivationFn>(context->saved_data["activation_fn"].toInt())});
        return {at::Tensor(), grad_input, at::Tensor()};
    }
};

// `input` is [tokens, heads * size], and `weight` is [size]. Returns the normalized values, and also input +
// branch if there is a branch.
struct FusedNorm : torch::autograd::Function<FusedNorm> {
    static variable_list forward(AutogradContext* context, const at::Tensor& input, const at::Tensor& weight,
                                 const std::optional<at::Tensor>& branch, double epsilon,
                                 at::ScalarType dtype) {
        const int size = static_cast<int>(weight.numel());
        const int num_heads = static_cast<int>(input.size(1) / size);
        const at::Tensor out = input.new_empty(input.sizes(), dtype);
        const at::Tensor sum = branch ? input.new_empty(input.sizes()) : at::Tensor();
        launch_rms_norm({input.size(0) * num_heads}, threads_for(tiles(size, kVector)),
                        {matrix_of(input), matrix_of(branch.value_or(at::Tensor())), matrix_of(sum),
                         matrix_of(weight), matrix_of(out), num_heads, size, static_cast<float>(epsilon)});
        context->save_for_backward({branch ? sum : input, weight});
        context->saved_data["epsilon"] = epsilon;
        if (!branch) return {out};
        context->saved_data["branch_dtype"] = branch->scalar_type();
        return {out, sum};
    }

    static variable_list backward(AutogradContext* context, const variable_list& grad_outputs) {
        const variable_list saved = context->get_saved_variables();
        const at::Tensor& input = saved[0];
        const at::Tensor& weight = saved[1];
        const int64_t tokens = input.size(0);
        const int size = static_cast<int>(weight.numel());
        const int num_heads = static_cast<int>(input.size(1) / size);
        const bool has_branch = grad_outputs.size() > 1;
        const at::Tensor grad_output = token_rows(grad_outputs[0]);
        const at::Tensor grad_sum = has_branch ? token_rows(grad_outputs[1]) : at::Tensor();
        const at::Tensor grad_input = input.new_empty(input.sizes());
        const at::Tensor grad_branch =
            has_branch ? input.new_empty(input.sizes(), context->saved_data["branch_dtype"].toScalarType())
                       : at::Tensor();
        const at::Tensor inverse_rms = weight.new_empty({tokens * num_heads});
        launch_rms_norm_backward(
            {tokens * num_heads}, threads_for(tiles(size, kVector)),
            {matrix_of(input), matrix_of(weight), matrix_of(grad_output), matrix_of(grad_sum),
             matrix_of(grad_input), matrix_of(grad_branch), address_of<float>(inverse_rms), num_heads, size,
             static_cast<float>(context->saved_data["epsilon"].toDouble())});
        at::Tensor grad_weight;
        if (context->needs_input_grad(1)) {
            const int64_t chunks = tiles(tokens, kNormChunk);
            const at::Tensor partial_grads = weight.new_empty({chunks * num_heads, size});
            const ColumnTiles columns(size);
            launch_rms_norm_weight_gradient(
                {chunks, columns.count, num_heads}, columns.threads,
                {matrix_of(input), matrix_of(grad_output), address_of<float>(inverse_rms),
                 matrix_of(partial_grads), static_cast<int>(tokens), num_heads, size});
            grad_weight = partial_grads.sum(0);
        }
        return {grad_input, grad_weight, grad_branch, at::Tensor(), at::Tensor()};
    }
};

struct FusedRotation : torch::autograd::Function<FusedRotation> {
    static at::Tensor apply_rope(const at::Tensor& heads, const Rotary& rotary, float sign,
                                 at::ScalarType dtype) {
        const int64_t head_dim = rotary.cosines.size(1);
        at::Tensor out = heads.new_empty(heads.sizes(), dtype);
        launch_rotate_heads({heads.size(0)}, threads_for(heads.size(1) / 2 / kVector, 256),
                            {matrix_of(heads),
                             matrix_of(out),
                             {matrix_of(rotary.cosines), matrix_of(rotary.sines)},
                             static_cast<int>(heads.size(1) / head_dim),
                             static_cast<int>(head_dim),
                             sign});
        return out;
    }

    static at::Tensor forward(AutogradContext* context, const at::Tensor& heads, const Rotary& rotary,
                              at::ScalarType dtype) {
        context->save_for_backward({rotary.cosines, rotary.sines});
        context->saved_data["dtype"] = heads.scalar_type();
        return apply_rope(heads, rotary, 1, dtype);
    }

    static variable_list backward(AutogradContext* context, const variable_list& grad_outputs) {
        const variable_list saved = context->get_saved_variables();
        return {apply_rope(token_rows(grad_outputs[0]), {saved[0], saved[1]}, -1,
                           context->saved_data["dtype"].toScalarType()),
                at::Tensor(), at::Tensor()};
    }
};

}  // namespace
}  // namespace reins::gpu

namespace reins {

at::Tensor CudaBackend::activate(Activation activation, const at::Tensor& input, bool is_gated) const {
    return gpu::FusedActivation::apply(gpu::kernel_activation(activation), token_rows(input), is_gated);
}

at::Tensor CudaBackend::rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon,
                                 at::ScalarType dtype) const {
    return gpu::FusedNorm::apply(token_rows(input), weight, std::optional<at::Tensor>(), epsilon, dtype)[0]
        .view(input.sizes());
}

NormedSum CudaBackend::add_rms_norm(const at::Tensor& residual, const at::Tensor& branch,
                                    const at::Tensor& weight, double epsilon, at::ScalarType dtype) const {
    const auto outputs = gpu::FusedNorm::apply(token_rows(residual), weight,
                                               std::optional(token_rows(branch)), epsilon, dtype);
    return {outputs[1], outputs[0]};
}

at::Tensor CudaBackend::rotate(const at::Tensor& heads, const Rotary& rotary, at::ScalarType dtype) const {
    return gpu::FusedRotation::apply(token_rows(heads), rotary, dtype).view(heads.sizes());
}

}  // namespace reins
