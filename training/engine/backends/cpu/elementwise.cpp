// Activation, RMS norm and RoPE on the AVX kernels, each fused into one pass over memory.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cpu/tasks.h"
#include "engine/backends/views.h"

namespace reins {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

at::Tensor empty_with_dtype(const at::Tensor& matrix, at::ScalarType dtype) {
    return matrix.new_empty(matrix.sizes(), dtype);
}

struct Activate : torch::autograd::Function<Activate> {
    static at::Tensor forward(AutogradContext* context, kernels::ActivationFn activation_fn,
                              const at::Tensor& input, bool is_gated) {
        context->save_for_backward({input});
        context->saved_data["activation_fn"] = static_cast<int>(activation_fn);
        const GateHalves halves(input, is_gated);
        at::Tensor out = empty_with_dtype(halves.gate, input.scalar_type());
        for_each_row_range(out, [&](RowRange rows) {
            kernels::active().activate(activation_fn, rows.of(halves.gate), rows.of_optional(halves.up),
                                       rows.of(out));
        });
        return out;
    }

    static variable_list backward(AutogradContext* context, const variable_list& grad_outputs) {
        const at::Tensor input = context->get_saved_variables()[0];
        const auto activation_fn =
            static_cast<kernels::ActivationFn>(context->saved_data["activation_fn"].toInt());
        const at::Tensor grad_output = grad_outputs[0].contiguous();
        const at::Tensor grad_input = empty_with_dtype(input, input.scalar_type());
        const bool is_gated = grad_output.size(1) < input.size(1);
        const GateHalves halves(input, is_gated);
        const GateHalves grads(grad_input, is_gated);
        for_each_row_range(grad_output, [&](RowRange rows) {
            kernels::active().activate_backward(activation_fn, rows.of(halves.gate),
                                                rows.of_optional(halves.up), rows.of(grad_output),
                                                rows.of(grads.gate), rows.of_optional(grads.up));
        });
        return {at::Tensor(), grad_input, at::Tensor()};
    }
};

struct RmsNormalize : torch::autograd::Function<RmsNormalize> {
    static at::Tensor forward(AutogradContext* context, const at::Tensor& input, const at::Tensor& weight,
                              double epsilon, at::ScalarType dtype) {
        context->save_for_backward({input, weight});
        context->saved_data["epsilon"] = epsilon;
        at::Tensor out = empty_with_dtype(input, dtype);
        for_each_row_range(input, [&](RowRange rows) {
            kernels::active().rms_norm(rows.of(input), view_of(weight), static_cast<float>(epsilon),
                                       rows.of(out));
        });
        return out;
    }

    static variable_list backward(AutogradContext* context, const variable_list& grad_outputs) {
        const variable_list saved = context->get_saved_variables();
        const at::Tensor& input = saved[0];
        const at::Tensor& weight = saved[1];
        const auto epsilon = static_cast<float>(context->saved_data["epsilon"].toDouble());
        const at::Tensor grad_output = grad_outputs[0].contiguous();
        const at::Tensor grad_input = empty_with_dtype(input, input.scalar_type());
        // Each task accumulates the weight's gradient into its own row.
        const int64_t task_rows = rows_per_task(input.size(1));
        const at::Tensor partial_grads =
            weight.requires_grad() ? weight.new_zeros({input.size(0) / task_rows + 1, input.size(1)})
                                   : at::Tensor();
        for_each_row_range(input, [&](RowRange rows) {
            kernels::active().rms_norm_backward(
                rows.of(input), view_of(weight), epsilon, rows.of(grad_output), rows.of(grad_input),
                RowRange{rows.first / task_rows, 1}.of_optional(partial_grads));
        });
        return {grad_input, partial_grads.defined() ? partial_grads.sum(0) : partial_grads, at::Tensor(),
                at::Tensor()};
    }
};

struct Rotate : torch::autograd::Function<Rotate> {
    static at::Tensor apply_rope(const at::Tensor& heads, const at::Tensor& cosines, const at::Tensor& sines,
                                 float sign, at::ScalarType dtype) {
        at::Tensor out = empty_with_dtype(heads, dtype);
        for_each_row_range(heads, [&](RowRange rows) {
            kernels::active().rotate(rows.of(heads), rows.of(cosines), rows.of(sines), sign, rows.of(out));
        });
        return out;
    }

    static at::Tensor forward(AutogradContext* context, const at::Tensor& heads, const at::Tensor& cosines,
                              const at::Tensor& sines, at::ScalarType dtype) {
        context->save_for_backward({cosines, sines});
        context->saved_data["dtype"] = heads.scalar_type();
        return apply_rope(heads, cosines, sines, 1, dtype);
    }

    static variable_list backward(AutogradContext* context, const variable_list& grad_outputs) {
        const variable_list saved = context->get_saved_variables();
        return {apply_rope(grad_outputs[0].contiguous(), saved[0], saved[1], -1,
                           context->saved_data["dtype"].toScalarType()),
                at::Tensor(), at::Tensor(), at::Tensor()};
    }
};

}  // namespace

at::Tensor CpuBackend::activate(Activation activation, const at::Tensor& input, bool is_gated) const {
    const bool is_silu = activation == Activation::Silu;
    if (!has_kernels(input) || !(is_silu || activation == Activation::GeluTanh))
        return LibTorchBackend::activate(activation, input, is_gated);
    return Activate::apply(is_silu ? kernels::ActivationFn::Silu : kernels::ActivationFn::GeluTanh,
                           input.contiguous(), is_gated);
}

at::Tensor CpuBackend::rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon,
                                at::ScalarType dtype) const {
    if (!has_kernels(input) || !has_kernels(dtype))
        return LibTorchBackend::rms_norm(input, weight, epsilon, dtype);
    return RmsNormalize::apply(as_rows(input, input.size(-1)), weight, epsilon, dtype).view(input.sizes());
}

at::Tensor CpuBackend::rotate(const at::Tensor& heads, const Rotary& rotary, at::ScalarType dtype) const {
    if (!has_kernels(heads) || !has_kernels(dtype)) return LibTorchBackend::rotate(heads, rotary, dtype);
    return Rotate::apply(token_rows(heads), rotary.cosines, rotary.sines, dtype).view(heads.sizes());
}

at::Tensor CpuBackend::subtract_row(const at::Tensor& matrix, const at::Tensor& row,
                                    at::ScalarType dtype) const {
    if (!has_kernels(matrix) || !has_kernels(dtype)) return LibTorchBackend::subtract_row(matrix, row, dtype);
    at::Tensor out = empty_with_dtype(matrix, dtype);
    for_each_row_range(matrix, [&](RowRange rows) {
        kernels::active().convert(rows.of(matrix), view_of(row), rows.of(out));
    });
    return out;
}

}  // namespace reins
