#include "assets/export/matrix_merge.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/counting.h"
#include "formats/tensors/nf4.h"

namespace reins {
namespace {

float from_bfloat16(uint16_t bits) {
    return std::bit_cast<float>(uint32_t{bits} << 16);
}

// After the shift into float32's bit fields, multiplying by 2^112 corrects for the different exponent bias.
float from_float16(uint16_t bits) {
    const uint32_t magnitude = (bits & 0x7FFFU) << 13;
    const bool finite = (bits & 0x7C00U) != 0x7C00U;
    const float value =
        finite ? std::bit_cast<float>(magnitude) * 0x1p112F : std::bit_cast<float>(magnitude | 0x7F800000U);
    return (bits & 0x8000U) != 0 ? -value : value;
}

template <typename Stored, typename Convert>
void convert_elements(std::span<const std::byte> bytes, std::span<float> values, Convert convert) {
    for (size_t i = 0; i < values.size(); ++i) {
        Stored element = 0;
        std::memcpy(&element, &bytes[i * sizeof element], sizeof element);
        values[i] = static_cast<float>(convert(element));
    }
}

}  // namespace

bool is_floating(const std::string& dtype) {
    return dtype == "F32" || dtype == "BF16" || dtype == "F16" || dtype == "F64";
}

FloatMatrix to_float_matrix(const StoredTensor& tensor) {
    FloatMatrix matrix{tensor.shape[0], tensor.shape[1],
                       std::vector<float>(tensor.shape[0] * tensor.shape[1])};
    if (tensor.dtype == "BF16") {
        convert_elements<uint16_t>(tensor.bytes, matrix.values, from_bfloat16);
    } else if (tensor.dtype == "F16") {
        convert_elements<uint16_t>(tensor.bytes, matrix.values, from_float16);
    } else if (tensor.dtype == "F64") {
        convert_elements<double>(tensor.bytes, matrix.values, std::identity());
    } else {
        convert_elements<float>(tensor.bytes, matrix.values, std::identity());
    }
    return matrix;
}

FloatMatrix transposed(const FloatMatrix& matrix) {
    FloatMatrix result{matrix.columns, matrix.rows, std::vector<float>(matrix.values.size())};
    for (int64_t row = 0; row < matrix.rows; ++row) {
        for (int64_t column = 0; column < matrix.columns; ++column)
            result.values[column * matrix.rows + row] = matrix.values[row * matrix.columns + column];
    }
    return result;
}

void round_through_nf4(FloatMatrix& matrix) {
    std::vector<uint8_t> codes((matrix.values.size() + 1) / 2);
    std::vector<float> scales(ceil_div(std::ssize(matrix.values), kNf4Block));
    quantize_nf4(matrix.values, codes, scales);
    dequantize_nf4(codes, scales, matrix.values);
}

void add_lora_update(FloatMatrix& matrix, const FloatMatrix& up, const FloatMatrix& down, float scale) {
    // The update is summed separately, so that adding it to the far larger weight rounds only once.
    std::vector<float> change(matrix.columns);
    for (int64_t row = 0; row < matrix.rows; ++row) {
        std::ranges::fill(change, 0);
        for (int64_t k = 0; k < down.rows; ++k) {
            const float factor = up.values[row * up.columns + k];
            const float* from = down.values.data() + k * down.columns;
            for (size_t i = 0; i < change.size(); ++i) change[i] += factor * from[i];
        }
        float* to = matrix.values.data() + row * matrix.columns;
        for (size_t i = 0; i < change.size(); ++i) to[i] += scale * change[i];
    }
}

}  // namespace reins
