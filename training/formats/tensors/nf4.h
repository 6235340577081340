// NF4, the 4-bit weight format of bitsandbytes: blocks of 64 values, each with a float32 scale.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace reins {

inline constexpr int64_t kNf4Block = 64;

// The value of each code, ascending from -1 to 1.
const std::array<float, 16>& nf4_levels();

// `values` is [n]. `codes` is [(n + 1) / 2], with the first value in the high half of its byte. `scales` is
// [ceil(n / 64)]; the last block may be short. Other sizes throw std::invalid_argument.
void quantize_nf4(std::span<const float> values, std::span<uint8_t> codes, std::span<float> scales);
void dequantize_nf4(std::span<const uint8_t> codes, std::span<const float> scales, std::span<float> values);

}  // namespace reins
