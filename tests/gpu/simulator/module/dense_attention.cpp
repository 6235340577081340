// scaled_dot_product_attention: CUDA's choice among the flash, memory-efficient and math backends, and
// float32 implementations of the first two. Tensors are [batch, heads, tokens, head_dim].
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

#include "driver/device.h"
#include "driver/settings.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

int64_t choose_attention(const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
                         const OptionalTensor& mask, double /*dropout*/, bool is_causal,
                         std::optional<double> /*scale*/, bool is_grouped) {
    const bool has_mask = mask && mask->defined();
    const bool is_fusable = std::ranges::all_of(Tensors{q, k, v}, [&](const at::Tensor& input) {
        return input.dim() == 4 && input.numel() > 0 && input.stride(3) == 1 && input.size(0) == q.size(0);
    });
    const bool is_ampere = settings().capability >= 80;
    at::SDPBackend backend = at::SDPBackend::math;
    if (!is_fusable || q.scalar_type() == at::kDouble) return static_cast<int64_t>(backend);
    const bool has_same_heads = q.size(1) == k.size(1);
    if (is_ampere && q.itemsize() == 2 && !has_mask && q.size(3) <= 256 && (has_same_heads || is_grouped) &&
        (!is_causal || q.size(2) == k.size(2))) {
        backend = at::SDPBackend::flash_attention;
    } else if (has_same_heads && q.size(3) * q.element_size() % 16 == 0 &&
               (!has_mask || mask->stride(-1) == 1) && (is_ampere || q.scalar_type() != at::kBFloat16)) {
        backend = at::SDPBackend::efficient_attention;
    }
    return static_cast<int64_t>(backend);
}

void check_dense_inputs(const Tensors& inputs, double dropout) {
    if (dropout != 0) throw Misuse("attention is simulated without dropout.");
    for (const at::Tensor& input : inputs) {
        if (!input.defined()) continue;
        TORCH_CHECK(input.dtype() == inputs[0].dtype(),
                    "The keys, values and mask must have the query's dtype");
        bool is_aligned =
            input.stride(3) == 1 && reinterpret_cast<uintptr_t>(input.const_data_ptr()) % 16 == 0;
        for (int64_t dim = 0; dim < 3; ++dim)
            is_aligned =
                is_aligned && (input.size(dim) == 1 || input.stride(dim) * input.element_size() % 16 == 0);
        if (!is_aligned)
            throw Misuse("misaligned address: attention needs each row at a multiple of 16 bytes.");
    }
}

OptionalTensor float_mask(const at::Tensor& mask) {
    if (!mask.defined()) return std::nullopt;
    // The mask comes expanded over the heads.
    return (mask.stride(1) == 0 ? mask.narrow(1, 0, 1) : mask).to(at::kFloat);
}

at::Tensor float_heads(const at::Tensor& input, const at::Tensor& q) {
    const at::Tensor upcast = input.to(at::kFloat);
    return input.size(1) == q.size(1) ? upcast : upcast.repeat_interleave(q.size(1) / input.size(1), 1);
}

// The fused kernels write their output in token-major order.
at::Tensor empty_token_major(const at::Tensor& like) {
    return at::empty({like.size(0), like.size(2), like.size(1), like.size(3)}, like.options())
        .transpose(1, 2);
}

// inputs: q, k, v, and the mask or an undefined tensor. Returns the output and the log-sum-exp.
Tensors attend_dense(const char* name, const Tensors& inputs, double dropout, bool is_causal,
                     std::optional<double> scale) {
    check_dense_inputs(inputs, dropout);
    const at::Tensor& q = inputs[0];
    Tensors results = {empty_token_major(q), at::empty(q.sizes().slice(0, 3), q.options().dtype(at::kFloat))};
    submit_operator(name, 1, inputs, results, [=](const Tensors& in, const Tensors& out) {
        const auto [attended, logsumexp] = at::_scaled_dot_product_flash_attention_for_cpu(
            in[0].to(at::kFloat), float_heads(in[1], in[0]), float_heads(in[2], in[0]), 0, is_causal,
            float_mask(in[3]), scale);
        out[0].copy_(attended);
        out[1].copy_(logsumexp);
    });
    return results;
}

// inputs: as above, then the output, the log-sum-exp and the output's gradient.
Tensors attend_dense_backward(const char* name, const Tensors& inputs, bool is_causal,
                              std::optional<double> scale) {
    Tensors gradients = {empty_token_major(inputs[0]), empty_token_major(inputs[1]),
                         empty_token_major(inputs[2])};
    submit_operator(name, 3, inputs, gradients, [=](const Tensors& in, const Tensors& out) {
        const auto [grad_q, grad_k, grad_v] = at::_scaled_dot_product_flash_attention_for_cpu_backward(
            in[6].to(at::kFloat), in[0].to(at::kFloat), float_heads(in[1], in[0]), float_heads(in[2], in[0]),
            in[4].to(at::kFloat), in[5], 0, is_causal, float_mask(in[3]), scale);
        out[0].copy_(grad_q);
        out[1].copy_(grad_k.unflatten(1, {in[1].size(1), -1}).sum(2));
        out[2].copy_(grad_v.unflatten(1, {in[2].size(1), -1}).sum(2));
    });
    return gradients;
}

at::Tensor unused_seed(const at::Tensor& q) {
    return at::empty({}, q.options().dtype(at::kLong));
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> efficient_forward(
    const at::Tensor& q, const at::Tensor& k, const at::Tensor& v, const OptionalTensor& mask,
    bool /*with_logsumexp*/, double dropout, bool is_causal, std::optional<double> scale) {
    const Tensors results = attend_dense("aten::_scaled_dot_product_efficient_attention",
                                         {q, k, v, mask.value_or(at::Tensor())}, dropout, is_causal, scale);
    return {results[0], results[1], unused_seed(q), unused_seed(q)};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> efficient_backward(
    const at::Tensor& grad_output, const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
    const at::Tensor& mask, const at::Tensor& out, const at::Tensor& logsumexp, const at::Tensor& /*seed*/,
    const at::Tensor& /*offset*/, double /*dropout*/, std::array<bool, 4> output_mask, bool is_causal,
    std::optional<double> scale) {
    if (output_mask[3]) throw Misuse("the gradient of an attention mask is not simulated.");
    const Tensors gradients =
        attend_dense_backward("aten::_scaled_dot_product_efficient_attention_backward",
                              {q, k, v, mask, out, logsumexp, grad_output}, is_causal, scale);
    return {gradients[0], gradients[1], gradients[2], {}};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, c10::SymInt, c10::SymInt, at::Tensor, at::Tensor,
           at::Tensor>
dense_flash_forward(const at::Tensor& q, const at::Tensor& k, const at::Tensor& v, double dropout,
                    bool is_causal, bool /*return_debug_mask*/, std::optional<double> scale) {
    const Tensors results =
        attend_dense("aten::_scaled_dot_product_flash_attention", {q, k, v, {}}, dropout, is_causal, scale);
    return {results[0],     results[1],     at::Tensor(),
            at::Tensor(),   q.size(2),      k.size(2),
            unused_seed(q), unused_seed(q), at::empty({0}, q.options())};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> dense_flash_backward(
    const at::Tensor& grad_output, const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
    const at::Tensor& out, const at::Tensor& logsumexp, const at::Tensor& /*query_offsets*/,
    const at::Tensor& /*key_offsets*/, int64_t /*max_queries*/, int64_t /*max_keys*/, double /*dropout*/,
    bool is_causal, const at::Tensor& /*seed*/, const at::Tensor& /*offset*/, std::optional<double> scale) {
    const Tensors gradients =
        attend_dense_backward("aten::_scaled_dot_product_flash_attention_backward",
                              {q, k, v, {}, out, logsumexp, grad_output}, is_causal, scale);
    return {gradients[0], gradients[1], gradients[2]};
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    at::native::_fused_sdp_choice_stub.set_cuda_dispatch_ptr(choose_attention);
    library.impl("_fused_sdp_choice", choose_attention);
    library.impl("_scaled_dot_product_efficient_attention", efficient_forward);
    library.impl("_scaled_dot_product_efficient_attention_backward", efficient_backward);
    library.impl("_scaled_dot_product_flash_attention", dense_flash_forward);
    library.impl("_scaled_dot_product_flash_attention_backward", dense_flash_backward);
}

}  // namespace
}  // namespace reins::simulator
