// Frozen matrices in NF4. The full matrix exists only during a product, in the backward pass too.
#pragma once

#include <ATen/core/Tensor.h>

namespace reins {

struct Nf4Matrix {
    at::Tensor codes;   // uint8, two values each
    at::Tensor scales;  // float32, one for each block
};

// Takes [out, in] on the CPU.
Nf4Matrix to_nf4(const at::Tensor& matrix);

// [tokens, in] to [tokens, out], in the type of `input`.
at::Tensor nf4_product(const at::Tensor& input, const Nf4Matrix& matrix, int64_t out);

}  // namespace reins
