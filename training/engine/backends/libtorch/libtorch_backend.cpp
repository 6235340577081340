#include "engine/backends/libtorch/libtorch_backend.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include "engine/backends/cuda/runtime.h"
#include "engine/backends/nf4.h"
#include "engine/backends/transfer.h"
#include "engine/backends/views.h"
#include "formats/tensors/nf4.h"

namespace reins {
namespace {

// A bfloat16 matmul that returns its float32 accumulators.
at::Tensor matmul_to_float32(const MatmulOperands& operands) {
    const auto& [left, right] = operands;
    if (left.is_cuda() && cuda_runtime().compute_capability() >= 80) return at::mm(left, right, at::kFloat);
    // The CPU and Turing have no out_dtype. A second matmul recovers the rounding error of the first.
    const at::Tensor rounded = at::mm(left, right);
    return rounded.to(at::kFloat).add_(at::addmm(rounded, left, right, /*beta=*/-1));
}

// [256, 2]: the two NF4 levels that each byte encodes. Built once for this process's GPU, and never freed.
const at::Tensor& level_pairs(at::Device device) {
    static const auto* const pairs = [&] {
        const at::Tensor levels = at::tensor(at::ArrayRef<float>(nf4_levels()));
        return new at::Tensor(
            upload(at::stack({levels.repeat_interleave(16), levels.repeat(16)}, 1), device));
    }();
    return *pairs;
}

}  // namespace

const Backend& libtorch_backend() {
    static const LibTorchBackend backend;
    return backend;
}

at::Tensor LibTorchBackend::matmul(at::ArrayRef<MatmulOperands> terms,
                                   std::optional<at::ScalarType> dtype) const {
    const c10::NoGradGuard no_grad;
    const auto& [left, right] = terms.front();
    if (dtype && dtype != left.scalar_type()) {
        at::Tensor result = matmul_to_float32(terms.front());
        for (const MatmulOperands& term : terms.slice(1)) result.add_(matmul_to_float32(term));
        return result;
    }
    at::Tensor result = at::mm(left, right);
    for (const MatmulOperands& term : terms.slice(1)) result.addmm_(term.left, term.right);
    return result;
}

void LibTorchBackend::accumulate_matmul(const at::Tensor& sum, const MatmulOperands& operands) const {
    const c10::NoGradGuard no_grad;
    if (operands.left.scalar_type() == sum.scalar_type()) {
        sum.addmm_(operands.left, operands.right);
    } else {
        sum.add_(at::mm(operands.left, operands.right));
    }
}

void LibTorchBackend::accumulate_rows(const at::Tensor& sum, const at::Tensor& indices,
                                      const at::Tensor& rows) const {
    if (sum.is_cpu()) {
        // Sum each token's rows first, as a sharded run does, so that both are bitwise equal.
        const auto [tokens, inverse] = at::_unique(indices, true, true);
        sum.index_add_(0, tokens, sum.new_zeros({tokens.size(0), sum.size(1)}).index_add_(0, inverse, rows));
    } else {
        // Unlike index_add_, this is deterministic on a GPU. The forward pass has already checked the
        // indices.
        at::Tensor table = sum;
        at::_index_put_impl_(table, {indices}, rows, /*accumulate=*/true, /*unsafe=*/true);
    }
}

// The base matmul runs separately, so that a new adapter's output is bitwise equal to the reference model's.
at::Tensor LibTorchBackend::linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                                   std::span<const LoraTerm> terms) const {
    const c10::NoGradGuard no_grad;
    at::Tensor out = bias.defined() ? at::addmm(bias, input, matrix.t()) : at::mm(input, matrix.t());
    for (const LoraTerm& term : terms)
        out.narrow(1, term.first_column, term.up.size(0)).addmm_(term.projected, term.up.t(), 1, term.scale);
    return out;
}

void LibTorchBackend::dequantize(const Nf4Matrix& matrix, const at::Tensor& out) const {
    if (out.is_cpu()) {
        const at::Tensor values =
            out.scalar_type() == at::kFloat ? out : out.new_empty(out.sizes(), at::kFloat);
        from_nf4(matrix, values);
        out.copy_(values);
        return;
    }
    at::Tensor levels = level_pairs(out.device()).index({matrix.codes.to(at::kInt)}).view(-1);
    if (const int64_t missing = matrix.scales.numel() * kNf4Block - levels.numel(); missing > 0)
        levels = at::constant_pad_nd(levels, {0, missing});
    levels.view({-1, kNf4Block}).mul_(matrix.scales.unsqueeze(1));
    out.view(-1).copy_(levels.narrow(0, 0, out.numel()));
}

at::Tensor LibTorchBackend::subtract_row(const at::Tensor& matrix, const at::Tensor& row,
                                         at::ScalarType dtype) const {
    const c10::NoGradGuard no_grad;
    at::Tensor out = matrix.new_empty(matrix.sizes(), dtype);
    return at::sub_out(out, matrix, row);
}

at::Tensor LibTorchBackend::activate(Activation activation, const at::Tensor& input, bool is_gated) const {
    const auto [gate, up] = GateHalves(input, is_gated);
    const at::Tensor activated = activation == Activation::Silu ? at::silu(gate)
                                 : activation == Activation::Relu
                                     ? at::relu(gate)
                                     : at::gelu(gate, activation == Activation::Gelu ? "none" : "tanh");
    return is_gated ? activated * up : activated;
}

at::Tensor LibTorchBackend::rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon,
                                     at::ScalarType dtype) const {
    return at::rms_norm(input.to(at::kFloat), {input.size(-1)}, weight, epsilon).to(dtype);
}

NormedSum LibTorchBackend::add_rms_norm(const at::Tensor& residual, const at::Tensor& branch,
                                        const at::Tensor& weight, double epsilon,
                                        at::ScalarType dtype) const {
    const at::Tensor sum = residual + branch;
    return {sum, rms_norm(sum, weight, epsilon, dtype)};
}

at::Tensor LibTorchBackend::rotate(const at::Tensor& heads, const Rotary& rotary,
                                   at::ScalarType dtype) const {
    return at::addcmul(heads * rotary.cosines.unsqueeze(1), heads.roll(heads.size(2) / 2, 2),
                       rotary.sines.unsqueeze(1))
        .to(dtype);
}

// One float32 sum over millions of squares would lose precision, so the norms of short chunks are summed in
// float64.
at::Tensor LibTorchBackend::sum_of_squares(const at::Tensor& values) const {
    constexpr int64_t chunk_size = 4096;
    const int64_t chunked = values.numel() / chunk_size * chunk_size;
    const at::Tensor norms =
        at::cat({at::linalg_vector_norm(values.narrow(0, 0, chunked).view({chunked / chunk_size, chunk_size}),
                                        2, {1}),
                 at::linalg_vector_norm(values.slice(0, chunked)).view(1)});
    return norms.to(at::kDouble).square().sum().view({1});
}

void LibTorchBackend::adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const {
    const c10::NoGradGuard no_grad;
    const at::Tensor step = at::full({}, update.step, slots.front().weight.options());
    for (const bool decays : {true, false}) {
        std::vector<at::Tensor> weights;
        std::vector<at::Tensor> gradients;
        std::vector<at::Tensor> first_moments;
        std::vector<at::Tensor> second_moments;
        for (const AdamSlot& slot : slots) {
            if (slot.decays != decays) continue;
            weights.push_back(slot.weight);
            gradients.push_back(slot.gradient);
            first_moments.push_back(slot.first_moment);
            second_moments.push_back(slot.second_moment);
        }
        if (weights.empty()) continue;
        if (update.gradient_scale != 1) at::_foreach_mul_(gradients, update.gradient_scale);
        at::_fused_adamw_(weights, gradients, first_moments, second_moments, {},
                          std::vector(weights.size(), step), update.lr, update.beta1, update.beta2,
                          decays ? update.weight_decay : 0.0, update.epsilon,
                          /*amsgrad=*/false, /*maximize=*/false);
        at::_foreach_zero_(gradients);
    }
    for (const AdamSlot& slot : slots) {
        if (slot.bf16_weight.defined()) slot.bf16_weight.copy_(slot.weight);
    }
}

}  // namespace reins
