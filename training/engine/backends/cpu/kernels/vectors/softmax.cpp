#include <cmath>

#include "engine/backends/cpu/kernels/vectors/lanes.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

REINS_VECTORS SoftmaxFigures softmax_lanes(const Line logits, int64_t size, float scale,
                                           const std::optional<Matrix>& probabilities) {
    Floats most = all(-INFINITY);
    for (int64_t at = 0; at < size; at += kLanes) {
        const Floats next = first_of(size - at, logits.load(at, size - at), -INFINITY);
        most = next > most ? next : most;
    }
    float largest = most[0];
    for (int64_t lane = 1; lane < kLanes; ++lane) largest = std::max<float>(largest, most[lane]);

    // Float32 can hold the weights until their sum is known. Else they are computed twice.
    const bool keeps = probabilities && probabilities->type == Type::Float32;
    const Line out = probabilities ? Line(*probabilities, 0) : logits;
    double total = 0;
    double weighted = 0;
    // In runs, since one float32 sum over a vocabulary would lose digits.
    constexpr int64_t run = 1024;
    for (int64_t start = 0; start < size; start += run) {
        Floats sum = all(0);
        Floats products = all(0);
        for (int64_t at = start; at < std::min(size, start + run); at += kLanes) {
            const int64_t count = size - at;
            // The bound keeps 0 * infinity out of the entropy, and lets NaN through.
            const Floats scaled = (logits.load(at, count) - all(largest)) * all(scale);
            const Floats exponent = first_of(count, scaled < all(-100) ? all(-100) : scaled, -100);
            const Floats weight = exp_lanes(exponent);
            sum += weight;
            products = multiply_add(weight, exponent, products);
            if (keeps) out.store(at, count, weight);
        }
        total += sum_of(sum);
        weighted += sum_of(products);
    }
    const Floats share = all(static_cast<float>(1 / total));
    for (int64_t at = 0; probabilities && at < size; at += kLanes) {
        const int64_t count = size - at;
        const Floats weight =
            keeps ? out.load(at, count) : exp_lanes((logits.load(at, count) - all(largest)) * all(scale));
        out.store(at, count, weight * share);
    }
    const double log_sum = std::log(total);
    return {largest, static_cast<float>(log_sum), static_cast<float>(log_sum - weighted / total)};
}

REINS_VECTORS void softmax_line_backward(int64_t size, const Line weight, const Line slope, float scale) {
    Floats sum = all(0);
    for (int64_t at = 0; at < size; at += kLanes)
        sum = multiply_add(weight.load(at, size - at), slope.load(at, size - at), sum);
    const Floats mean = all(sum_of(sum));
    for (int64_t at = 0; at < size; at += kLanes) {
        const int64_t count = size - at;
        slope.store(at, count, (slope.load(at, count) - mean) * weight.load(at, count) * all(scale));
    }
}

}  // namespace

void VectorKernels::softmax_backward(const Matrix& probabilities, const Matrix& slopes, float scale) const {
    for (int64_t row = 0; row < slopes.rows; ++row)
        softmax_line_backward(slopes.columns, {probabilities, row}, {slopes, row}, scale);
}

SoftmaxFigures VectorKernels::softmax(std::span<const float> logits, float scale,
                                      const std::optional<Matrix>& probabilities) const {
    return softmax_lanes({logits.data(), Type::Float32}, std::ssize(logits), scale, probabilities);
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
