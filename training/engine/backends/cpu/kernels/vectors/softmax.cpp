// The softmax of one row, with its entropy, and its backward pass.
#include <cmath>

#include "engine/backends/cpu/kernels/vectors/lanes.h"

namespace reins::kernels::REINS_INSTRUCTIONS {
namespace {

REINS_VECTORS SoftmaxRowStats softmax_lanes(const RowView logits, int64_t size, float scale,
                                            const std::optional<Matrix>& probabilities) {
    Floats lane_max = broadcast(-INFINITY);
    for (int64_t i = 0; i < size; i += kLanes) {
        const Floats next = fill_tail(size - i, logits.load(i, size - i), -INFINITY);
        lane_max = next > lane_max ? next : lane_max;
    }
    float max_logit = lane_max[0];
    for (int64_t lane = 1; lane < kLanes; ++lane) max_logit = std::max<float>(max_logit, lane_max[lane]);

    // A float32 output can hold the unnormalized weights until their sum is known. Otherwise they are
    // computed twice.
    const bool stores_weights = probabilities && probabilities->dtype == Dtype::Float32;
    const RowView out = probabilities ? RowView(*probabilities, 0) : logits;
    double total = 0;
    double weighted = 0;
    // Summed in chunks, since one float32 sum over the vocabulary would lose precision.
    constexpr int64_t chunk_size = 1024;
    for (int64_t start = 0; start < size; start += chunk_size) {
        Floats sum = broadcast(0);
        Floats products = broadcast(0);
        for (int64_t i = start; i < std::min(size, start + chunk_size); i += kLanes) {
            const int64_t count = size - i;
            // The clamp keeps 0 * infinity out of the entropy, and propagates NaN.
            const Floats scaled = (logits.load(i, count) - broadcast(max_logit)) * broadcast(scale);
            const Floats exponent =
                fill_tail(count, scaled < broadcast(-100) ? broadcast(-100) : scaled, -100);
            const Floats weight = exp_lanes(exponent);
            sum += weight;
            products = multiply_add(weight, exponent, products);
            if (stores_weights) out.store(i, count, weight);
        }
        total += sum_of(sum);
        weighted += sum_of(products);
    }
    const Floats inverse_sum = broadcast(static_cast<float>(1 / total));
    for (int64_t i = 0; probabilities && i < size; i += kLanes) {
        const int64_t count = size - i;
        const Floats weight =
            stores_weights ? out.load(i, count)
                           : exp_lanes((logits.load(i, count) - broadcast(max_logit)) * broadcast(scale));
        out.store(i, count, weight * inverse_sum);
    }
    const double log_sum = std::log(total);
    return {max_logit, static_cast<float>(log_sum), static_cast<float>(log_sum - weighted / total)};
}

REINS_VECTORS void softmax_row_backward(int64_t size, const RowView weight, const RowView grad, float scale) {
    Floats sum = broadcast(0);
    for (int64_t i = 0; i < size; i += kLanes)
        sum = multiply_add(weight.load(i, size - i), grad.load(i, size - i), sum);
    const Floats mean = broadcast(sum_of(sum));
    for (int64_t i = 0; i < size; i += kLanes) {
        const int64_t count = size - i;
        grad.store(i, count, (grad.load(i, count) - mean) * weight.load(i, count) * broadcast(scale));
    }
}

}  // namespace

void VectorKernels::softmax_backward(const Matrix& probabilities, const Matrix& grads, float scale) const {
    for (int64_t row = 0; row < grads.rows; ++row)
        softmax_row_backward(grads.columns, {probabilities, row}, {grads, row}, scale);
}

SoftmaxRowStats VectorKernels::softmax(std::span<const float> logits, float scale,
                                       const std::optional<Matrix>& probabilities) const {
    return softmax_lanes({logits.data(), Dtype::Float32}, std::ssize(logits), scale, probabilities);
}

}  // namespace reins::kernels::REINS_INSTRUCTIONS
