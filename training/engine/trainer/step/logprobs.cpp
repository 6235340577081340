#include "engine/trainer/step/logprobs.h"

#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>

#include "engine/trainer/step/token_share.h"

namespace reins {
namespace {

// Whether the sampler's logprobs can be used without recomputing them. In bfloat16, most backends round a
// packed forward pass differently from decoding. And until the first update, the policy runs the same
// micro-batches as the reference, so that the KL is exactly 0. With tools, timing decides which sequences are
// decoded together, and not even its rounding may reach the update, or a resumed run would differ.
bool can_reuse_sampler_logprobs(const RankModels& models, const Config& config) {
    const Placement& placement = models.policy.placement;
    return models.has_been_updated && ((placement.compute_dtype == at::kFloat && !config.environment) ||
                                       placement.backend().is_batch_invariant(placement.compute_dtype));
}

}  // namespace

void add_logprobs(std::vector<Experience>& samples, const Config& config, const RankModels& models,
                  bool with_critic) {
    const c10::NoGradGuard no_grad;
    std::vector<Experience*> scored;
    for (Experience& sample : samples) {
        if (!sample.response.empty()) scored.push_back(&sample);
    }
    if (scored.empty()) return;
    const std::vector<const Trajectory*> sequences(scored.begin(), scored.end());
    struct PerToken {
        Segment micro_batch;
        at::Tensor values;
        std::vector<float> Experience::*field;
    };
    std::vector<PerToken> results;
    const std::vector<Segment> micro_batches =
        split_micro_batches(models.policy, sequences, config.batch.micro);
    const auto batch = [&](Segment micro_batch) {
        return TargetTokens(std::span(sequences).subspan(micro_batch.start, micro_batch.length));
    };
    const double temperature = config.generation.temperature;
    // One model at a time, since full sharding gathers the embeddings and the head at every switch of model.
    if (!can_reuse_sampler_logprobs(models, config) || scored.front()->logprobs.empty()) {
        for (const Segment micro_batch : micro_batches) {
            const ResponseScores scores =
                score_responses(models.policy, models.values(), batch(micro_batch), temperature);
            results.push_back({micro_batch, scores.logprobs, &Experience::logprobs});
            results.push_back({micro_batch, scores.entropy, &Experience::entropy});
            if (scores.values.defined()) results.push_back({micro_batch, scores.values, &Experience::values});
        }
    }
    if (models.reference) {
        for (const Segment micro_batch : micro_batches) {
            results.push_back(
                {micro_batch,
                 score_responses(*models.reference, nullptr, batch(micro_batch), temperature).logprobs,
                 &Experience::reference_logprobs});
        }
    }
    if (with_critic) {
        for (const Segment micro_batch : micro_batches)
            results.push_back(
                {micro_batch, critic_values(*models.critic, batch(micro_batch)), &Experience::values});
    }
    // Download last, so that the GPU does not wait for the host between micro-batches.
    if (results.empty()) return;
    std::vector<at::Tensor> all(results.size());
    std::ranges::transform(results, all.begin(), &PerToken::values);
    const std::vector<float> values = to_floats(at::cat(all));
    auto next = values.begin();
    for (const auto& [micro_batch, per_token, field] : results) {
        for (Experience* sample : std::span(scored).subspan(micro_batch.start, micro_batch.length)) {
            const int64_t count = sample->loss_tokens();
            (sample->*field).assign(next, next + count);
            next += count;
        }
    }
}

}  // namespace reins
