// The softmax, and sampling one token per row.
#include <ATen/ATen.h>

#include <cmath>

#include "engine/backends/libtorch/libtorch_backend.h"

namespace reins {
namespace {

// Random::uniform() (base/random.h) on tensors: the first `count` numbers of each of the [rows] streams,
// as float64 [rows, count]. Signed integers wrap as unsigned ones do, but their shifts must be masked.
at::Tensor uniform_numbers(const at::Tensor& seeds, int64_t count) {
    const auto shifted = [](const at::Tensor& bits, int by) {
        return at::bitwise_right_shift(bits, by).bitwise_and_((int64_t{1} << (64 - by)) - 1);
    };
    const auto as_signed = [](uint64_t bits) { return static_cast<int64_t>(bits); };
    at::Tensor z =
        seeds.unsqueeze(1) + at::arange(1, count + 1, seeds.options()) * as_signed(0x9E3779B97F4A7C15);
    z = (z ^ shifted(z, 30)) * as_signed(0xBF58476D1CE4E5B9);
    z = (z ^ shifted(z, 27)) * as_signed(0x94D049BB133111EB);
    return shifted(z ^ shifted(z, 31), 12).to(at::kDouble).add_(0.5).mul_(0x1p-52);
}

// Samples by an exponential race: argmax(weight / exponential noise). Unlike a search in the cumulative sum,
// it picks the same token when the batch shape changes the logits' rounding. Racing chunks first, and then
// the tokens of the winning chunk, needs only 2 * sqrt(vocab_size) random numbers.
at::Tensor sample_tokens(const at::Tensor& weights, const at::Tensor& seeds) {
    const int64_t vocab_size = weights.size(1);
    const int64_t chunk_size = sampling_chunk_size(vocab_size);
    const at::Tensor noise =
        uniform_numbers(seeds, 2 * chunk_size).log_().neg_().to(at::kFloat).view({-1, 2, chunk_size});
    const int64_t full_chunks = vocab_size / chunk_size;
    const at::Tensor sums =
        at::cat(
            {weights.narrow(1, 0, full_chunks * chunk_size).unflatten(1, {full_chunks, chunk_size}).sum(2),
             weights.slice(1, full_chunks * chunk_size).sum(1, true)},
            1)
            .slice(1, 0, chunk_size);
    const at::Tensor chunk = (sums / noise.select(1, 0).narrow(1, 0, sums.size(1))).argmax(1, true);
    const at::Tensor members = chunk * chunk_size + at::arange(chunk_size, chunk.options());
    const at::Tensor clamped = members.clamp_max(vocab_size - 1);
    const at::Tensor member_weights = weights.gather(1, clamped).masked_fill_(members >= vocab_size, 0);
    return clamped.gather(1, (member_weights / noise.select(1, 1)).argmax(1, true)).squeeze(1);
}

}  // namespace

int64_t sampling_chunk_size(int64_t vocab_size) {
    return static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(vocab_size))));
}

SoftmaxStats LibTorchBackend::softmax(const at::Tensor& logits, double temperature,
                                      const at::Tensor& probabilities) const {
    const at::Tensor max_logit = logits.amax(1);
    const at::Tensor exponents =
        probabilities.is_same(logits) ? logits.sub_(max_logit.unsqueeze(1)) : logits - max_logit.unsqueeze(1);
    if (temperature != 1) exponents.div_(temperature);
    const at::Tensor weights = exponents.exp();
    const at::Tensor sum = weights.sum(1);
    // The clamp avoids 0 * infinity.
    const at::Tensor weighted = exponents.clamp_min_(-1000).mul_(weights).sum(1);
    if (probabilities.defined()) probabilities.copy_(weights.div_(sum.unsqueeze(1)));
    return {max_logit, sum.log(), sum.log() - weighted / sum, temperature};
}

void LibTorchBackend::apply_top_k_top_p(const at::Tensor& weights, int64_t top_k, double top_p) const {
    if (top_k == 0 && top_p >= 1) return;
    const int64_t count = top_k > 0 ? std::min(top_k, weights.size(1)) : weights.size(1);
    const at::Tensor sorted = std::get<0>(weights.topk(count, 1));
    at::Tensor threshold = sorted.narrow(1, count - 1, 1);
    if (top_p < 1) {
        const at::Tensor mass = sorted.cumsum(1);
        const at::Tensor last = (mass < top_p * mass.narrow(1, count - 1, 1)).sum(1, true);
        threshold = sorted.gather(1, last);
    }
    weights.masked_fill_(weights < threshold, 0);
}

SamplerOutput LibTorchBackend::sample(const at::Tensor& logits, const at::Tensor& seeds,
                                      const at::Tensor& below_min_tokens,
                                      const SamplingParams& sampling) const {
    const at::Tensor weights = at::empty_like(logits);
    const SoftmaxStats unfiltered =
        softmax(logits, sampling.temperature, below_min_tokens.defined() ? at::Tensor() : weights);
    if (below_min_tokens.defined()) {
        const at::Tensor& stops = sampling.stop_ids;
        logits.index_copy_(
            1, stops,
            logits.index_select(1, stops).masked_fill_(below_min_tokens.ne(0).unsqueeze(1), -INFINITY));
        // Normalize again, since next to a near-certain stop token the other weights underflow float32.
        softmax(logits, sampling.temperature, weights);
    }
    apply_top_k_top_p(weights, sampling.top_k, sampling.top_p);
    const at::Tensor tokens = sample_tokens(weights, seeds);
    return {tokens, at::stack({unfiltered.logprobs_of(logits.gather(1, tokens.unsqueeze(1)).squeeze(1)),
                               unfiltered.entropy})};
}

}  // namespace reins
