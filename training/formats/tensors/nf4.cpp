#include "formats/tensors/nf4.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace reins {
namespace {

constexpr std::array<float, 16> kNf4Levels = {-1.0F,
                                              -0.6961928009986877F,
                                              -0.5250730514526367F,
                                              -0.39491748809814453F,
                                              -0.28444138169288635F,
                                              -0.18477343022823334F,
                                              -0.09105003625154495F,
                                              0.0F,
                                              0.07958029955625534F,
                                              0.16093020141124725F,
                                              0.24611230194568634F,
                                              0.33791524171829224F,
                                              0.44070982933044434F,
                                              0.5626170039176941F,
                                              0.7229568362236023F,
                                              1.0F};

// Keeps an all-zero block from being divided by zero.
constexpr float kSmallestDivisor = 1e-38F;

constexpr auto kNf4Thresholds = [] {
    std::array<float, 15> halfway{};
    for (size_t i = 0; i < halfway.size(); ++i) halfway[i] = (kNf4Levels[i] + kNf4Levels[i + 1]) / 2;
    return halfway;
}();

// The two levels in a byte, so that decoding takes one look-up for both.
constexpr auto kNf4Pairs = [] {
    std::array<std::array<float, 2>, 256> pairs{};
    for (size_t byte = 0; byte < pairs.size(); ++byte)
        pairs[byte] = {kNf4Levels[byte >> 4], kNf4Levels[byte & 15]};
    return pairs;
}();

using Nf4Block = std::array<float, kNf4Block>;

void require_nf4_sizes(size_t values, size_t codes, size_t scales) {
    if (codes != (values + 1) / 2 || scales != (values + kNf4Block - 1) / kNf4Block)
        throw std::invalid_argument("The NF4 codes and scales do not fit the number of values.");
}

// Compares the bits as integers, which orders magnitudes the same way and lets the compiler vectorize.
float largest_magnitude(const Nf4Block& block) {
    std::array<int32_t, kNf4Block> bits;
    std::memcpy(bits.data(), block.data(), sizeof bits);
    int32_t largest = 0;
    for (const int32_t value : bits) largest = std::max(largest, value & INT32_MAX);
    float magnitude = 0;
    std::memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}

// A value exactly on a threshold takes the lower level.
void encode_block(const Nf4Block& scaled, std::span<uint8_t> codes) {
    std::array<int32_t, kNf4Block> levels;
    for (size_t i = 0; i < kNf4Block; ++i) {
        int32_t level = 0;
#pragma GCC unroll 15
        for (const float threshold : kNf4Thresholds) level += static_cast<int32_t>(scaled[i] > threshold);
        levels[i] = level;
    }
    std::array<uint8_t, kNf4Block / 2> packed;
    for (size_t i = 0; i < packed.size(); ++i) packed[i] = levels[2 * i] << 4 | levels[2 * i + 1];
    std::copy_n(packed.begin(), codes.size(), codes.begin());
}

}  // namespace

const std::array<float, 16>& nf4_levels() {
    return kNf4Levels;
}

void quantize_nf4(std::span<const float> values, std::span<uint8_t> codes, std::span<float> scales) {
    require_nf4_sizes(values.size(), codes.size(), scales.size());
    for (size_t index = 0; index < scales.size(); ++index) {
        const size_t begin = index * kNf4Block;
        const size_t count = std::min<size_t>(kNf4Block, values.size() - begin);
        Nf4Block block{};
        std::copy_n(&values[begin], count, block.begin());
        scales[index] = largest_magnitude(block);
        const float divisor = std::max(scales[index], kSmallestDivisor);
        // bitsandbytes multiplies a full block by the reciprocal but divides a short one, which rounds
        // differently.
        if (count == kNf4Block) {
            const float reciprocal = 1 / divisor;
            for (float& value : block) value *= reciprocal;
        } else {
            scales[index] = divisor;
            for (float& value : block) value /= divisor;
        }
        encode_block(block, codes.subspan(begin / 2, (count + 1) / 2));
    }
}

void dequantize_nf4(std::span<const uint8_t> codes, std::span<const float> scales, std::span<float> values) {
    require_nf4_sizes(values.size(), codes.size(), scales.size());
    const size_t full_blocks = values.size() / kNf4Block;
    for (size_t index = 0; index < full_blocks; ++index) {
        const uint8_t* from = &codes[index * kNf4Block / 2];
        float* to = &values[index * kNf4Block];
        const float scale = scales[index];
        for (size_t i = 0; i < kNf4Block / 2; ++i) {
            const auto [first, second] = kNf4Pairs[from[i]];
            to[2 * i] = first * scale;
            to[2 * i + 1] = second * scale;
        }
    }
    for (size_t i = full_blocks * kNf4Block; i < values.size(); ++i)
        values[i] = kNf4Pairs[codes[i / 2]][i % 2] * scales[full_blocks];
}

}  // namespace reins
