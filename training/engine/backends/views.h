// Reshapes tensors into the layouts that the kernels expect, copying only when necessary.
#pragma once

#include <ATen/core/Tensor.h>

namespace reins {

// Returns [rows, columns] with contiguous rows.
inline at::Tensor as_rows(const at::Tensor& tensor, int64_t columns) {
    const at::Tensor rows =
        tensor.dim() == 2 && tensor.size(1) == columns ? tensor : tensor.reshape({-1, columns});
    return rows.stride(1) == 1 ? rows : rows.contiguous();
}

// Flattens [tokens, heads, head_dim] to [tokens, heads * head_dim], with contiguous rows.
inline at::Tensor token_rows(const at::Tensor& tensor) {
    return as_rows(tensor, tensor.numel() / tensor.size(0));
}

// The two halves of a fused gate and up projection, [tokens, columns]. If not gated, `gate` is the entire
// input and `up` is undefined.
struct GateHalves {
    GateHalves(const at::Tensor& input, bool is_gated) : gate(input) {
        if (!is_gated) return;
        const std::vector<at::Tensor> halves = input.chunk(2, 1);
        gate = halves[0];
        up = halves[1];
    }

    at::Tensor gate;
    at::Tensor up;
};

}  // namespace reins
