#include <cmath>

#include "kernels/lanes.h"

namespace reins::kernels {
namespace {

REINS_AVX512 SoftmaxFigures softmax_lanes(const Line logits, int64_t size, float scale,
                                          const std::optional<Matrix>& probabilities) {
    __m512 most = all(-INFINITY);
    for (int64_t at = 0; at < size; at += kLanes) {
        const __mmask16 mask = first_lanes(size - at);
        most = _mm512_mask_max_ps(most, mask, most, logits.load(at, mask));
    }
    const float largest = _mm512_reduce_max_ps(most);

    // Float32 can hold the weights until their sum is known. Else they are computed twice.
    const bool keeps = probabilities && probabilities->type == Type::Float32;
    const Line out = probabilities ? Line(*probabilities, 0) : logits;
    double total = 0;
    double weighted = 0;
    // In runs, since one float32 sum over a vocabulary would lose digits.
    constexpr int64_t run = 1024;
    for (int64_t start = 0; start < size; start += run) {
        __m512 sum = all(0);
        __m512 products = all(0);
        for (int64_t at = start; at < std::min(size, start + run); at += kLanes) {
            const __mmask16 mask = first_lanes(size - at);
            // The bound keeps 0 * infinity out of the entropy, and lets NaN through.
            const __m512 exponent =
                _mm512_max_ps(all(-100), (logits.load(at, mask) - all(largest)) * all(scale));
            const __m512 weight = _mm512_maskz_mov_ps(mask, exp_lanes(exponent));
            sum += weight;
            products = _mm512_fmadd_ps(weight, exponent, products);
            if (keeps) out.store(at, mask, weight);
        }
        total += _mm512_reduce_add_ps(sum);
        weighted += _mm512_reduce_add_ps(products);
    }
    const __m512 share = all(static_cast<float>(1 / total));
    for (int64_t at = 0; probabilities && at < size; at += kLanes) {
        const __mmask16 mask = first_lanes(size - at);
        const __m512 weight =
            keeps ? out.load(at, mask) : exp_lanes((logits.load(at, mask) - all(largest)) * all(scale));
        out.store(at, mask, weight * share);
    }
    const double log_sum = std::log(total);
    return {largest, static_cast<float>(log_sum), static_cast<float>(log_sum - weighted / total)};
}

}  // namespace

SoftmaxFigures softmax(std::span<const float> logits, float scale,
                       const std::optional<Matrix>& probabilities) {
    return softmax_lanes({logits.data(), Type::Float32}, std::ssize(logits), scale, probabilities);
}

}  // namespace reins::kernels
