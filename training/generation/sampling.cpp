#include "generation/sampling.h"

#include <ATen/ATen.h>

#include <cmath>

namespace reins {

at::Tensor keep_likeliest(at::Tensor weights, int64_t top_k, double top_p) {
    if (top_k == 0 && top_p >= 1) return weights;
    const int64_t count = top_k > 0 ? std::min(top_k, weights.size(1)) : weights.size(1);
    const at::Tensor sorted = std::get<0>(weights.topk(count, 1));
    at::Tensor least = sorted.narrow(1, count - 1, 1);
    if (top_p < 1) {
        const at::Tensor mass = sorted.cumsum(1);
        const at::Tensor last = (mass < top_p * mass.narrow(1, count - 1, 1)).sum(1, true);
        least = sorted.gather(1, last);
    }
    return weights.masked_fill_(weights < least, 0);
}

// The largest weight over exponential noise is a fair draw. Unlike a search in the cumulative sum, it gives
// the same token when batch shape moves the logits by rounding. Racing blocks first, and then the tokens of
// the winning block, needs noise for only twice the square root of the vocabulary.
at::Tensor draw_tokens(const at::Tensor& weights, std::vector<Random> streams) {
    const int64_t rows = weights.size(0);
    const int64_t vocabulary = weights.size(1);
    const auto side = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(vocabulary))));

    at::Tensor noise = at::empty({rows, 2, side}, at::kFloat);
    auto* next = noise.data_ptr<float>();
    for (Random& stream : streams) {
        for (int64_t i = 0; i < 2 * side; ++i) *next++ = static_cast<float>(-std::log(stream.uniform()));
    }
    noise = noise.to(weights.device());

    const at::Tensor blocks =
        at::constant_pad_nd(weights, {0, side * side - vocabulary}).view({rows, side, side});
    const at::Tensor block = (blocks.sum(2) / noise.select(1, 0)).argmax(1);
    const at::Tensor members = blocks.gather(1, block.view({rows, 1, 1}).expand({rows, 1, side})).squeeze(1);
    return block * side + (members / noise.select(1, 1)).argmax(1);
}

}  // namespace reins
