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

// A bfloat16 product with the float32 sums that it was made from.
at::Tensor unrounded_product(const Factors& factors) {
    const auto& [left, right] = factors;
    if (left.is_cuda() && cuda_runtime().compute_capability() >= 80) return at::mm(left, right, at::kFloat);
    // The CPU and Turing have no output type. A second product gives what the first one has rounded away.
    const at::Tensor rounded = at::mm(left, right);
    return rounded.to(at::kFloat).add_(at::addmm(rounded, left, right, /*beta=*/-1));
}

// [256, 2]: the two levels in each byte. It is made once for the one GPU of this process, and never freed.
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

at::Tensor LibTorchBackend::product(at::ArrayRef<Factors> terms, std::optional<at::ScalarType> type) const {
    const c10::NoGradGuard no_gradient;
    const auto& [left, right] = terms.front();
    if (type && type != left.scalar_type()) {
        at::Tensor result = unrounded_product(terms.front());
        for (const Factors& term : terms.slice(1)) result.add_(unrounded_product(term));
        return result;
    }
    at::Tensor result = at::mm(left, right);
    for (const Factors& term : terms.slice(1)) result.addmm_(term.left, term.right);
    return result;
}

void LibTorchBackend::add_product(const at::Tensor& sum, const Factors& factors) const {
    const c10::NoGradGuard no_gradient;
    if (factors.left.scalar_type() == sum.scalar_type()) {
        sum.addmm_(factors.left, factors.right);
    } else {
        sum.add_(at::mm(factors.left, factors.right));
    }
}

void LibTorchBackend::add_rows(const at::Tensor& sum, const at::Tensor& indices,
                               const at::Tensor& rows) const {
    if (sum.is_cpu()) {
        // A token's rows are summed first, as in a sharded run, so that sharding changes no bit.
        const auto [tokens, places] = at::_unique(indices, true, true);
        sum.index_add_(0, tokens, sum.new_zeros({tokens.size(0), sum.size(1)}).index_add_(0, places, rows));
    } else {
        // Unlike index_add_, it adds in a fixed order on a GPU. The forward pass has checked the indices.
        at::Tensor table = sum;
        at::_index_put_impl_(table, {indices}, rows, /*accumulate=*/true, /*unsafe=*/true);
    }
}

// The base product comes first and alone, so a new adapter gives exactly the reference model's bits.
at::Tensor LibTorchBackend::linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                                   std::span<const LoraTerm> terms) const {
    const c10::NoGradGuard no_gradient;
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
                                         at::ScalarType type) const {
    const c10::NoGradGuard no_gradient;
    at::Tensor out = matrix.new_empty(matrix.sizes(), type);
    return at::sub_out(out, matrix, row);
}

at::Tensor LibTorchBackend::activate(Activation activation, const at::Tensor& input, bool is_gated) const {
    const auto [gate, up] = GateHalves(input, is_gated);
    const at::Tensor curved = activation == Activation::Silu ? at::silu(gate)
                              : activation == Activation::Relu
                                  ? at::relu(gate)
                                  : at::gelu(gate, activation == Activation::Gelu ? "none" : "tanh");
    return is_gated ? curved * up : curved;
}

at::Tensor LibTorchBackend::rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon,
                                     at::ScalarType type) const {
    return at::rms_norm(input.to(at::kFloat), {input.size(-1)}, weight, epsilon).to(type);
}

NormedSum LibTorchBackend::add_rms_norm(const at::Tensor& residual, const at::Tensor& branch,
                                        const at::Tensor& weight, double epsilon, at::ScalarType type) const {
    const at::Tensor sum = residual + branch;
    return {sum, rms_norm(sum, weight, epsilon, type)};
}

at::Tensor LibTorchBackend::rotate(const at::Tensor& heads, const Rotary& rotary, at::ScalarType type) const {
    return at::addcmul(heads * rotary.cosines.unsqueeze(1), heads.roll(heads.size(2) / 2, 2),
                       rotary.sines.unsqueeze(1))
        .to(type);
}

// One float32 sum over millions of squares would lose digits, so short runs are summed in float64.
at::Tensor LibTorchBackend::sum_of_squares(const at::Tensor& values) const {
    constexpr int64_t run = 4096;
    const int64_t whole = values.numel() / run * run;
    const at::Tensor norms =
        at::cat({at::linalg_vector_norm(values.narrow(0, 0, whole).view({whole / run, run}), 2, {1}),
                 at::linalg_vector_norm(values.slice(0, whole)).view(1)});
    return norms.to(at::kDouble).square().sum().view({1});
}

void LibTorchBackend::adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const {
    const c10::NoGradGuard no_gradient;
    const at::Tensor count = at::full({}, update.count, slots.front().weight.options());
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
                          std::vector(weights.size(), count), update.lr, update.beta1, update.beta2,
                          decays ? update.weight_decay : 0.0, update.epsilon,
                          /*amsgrad=*/false, /*maximize=*/false);
        at::_foreach_zero_(gradients);
    }
    for (const AdamSlot& slot : slots) {
        if (slot.narrow.defined()) slot.narrow.copy_(slot.weight);
    }
}

}  // namespace reins
