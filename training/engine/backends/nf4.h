// Multithreaded NF4 quantization and dequantization of CPU tensors.
#pragma once

#include "engine/backends/operands.h"

namespace reins {

// `matrix` is [out, in].
Nf4Matrix to_nf4(const at::Tensor& matrix);
// Writes into `values`, which is contiguous float32 [out, in].
void from_nf4(const Nf4Matrix& matrix, const at::Tensor& values);

}  // namespace reins
