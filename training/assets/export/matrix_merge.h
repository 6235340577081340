// Merges LoRA matrices into a weight matrix, in float32.
#pragma once

#include "formats/tensors/safetensors.h"

namespace reins {

// Row-major.
struct FloatMatrix {
    int64_t rows = 0;
    int64_t columns = 0;
    std::vector<float> values;
};

bool is_floating(const std::string& dtype);
// `tensor` is [rows, columns], of a floating-point type.
FloatMatrix to_float_matrix(const StoredTensor& tensor);
FloatMatrix transposed(const FloatMatrix& matrix);

// Quantizes to NF4 and dequantizes, in place.
void round_through_nf4(FloatMatrix& matrix);
// matrix [out, in] += scale · up [out, rank] · down [rank, in]
void add_lora_update(FloatMatrix& matrix, const FloatMatrix& up, const FloatMatrix& down, float scale);

}  // namespace reins
