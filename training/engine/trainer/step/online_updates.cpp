#include "engine/trainer/step/online_updates.h"

#include <ATen/ATen.h>

#include <numeric>

#include "base/random.h"
#include "engine/algorithms/ppo.h"

namespace reins {
namespace {

// The largest |ratio - 1| between `logprobs`, which is [tokens], and the sampler's logprobs.
at::Tensor ratio_error(const at::Tensor& logprobs, MiniBatch samples) {
    std::vector<float> sampler_logprobs;
    for (const Experience* sample : samples)
        std::ranges::copy(sample->sampler_logprobs, std::back_inserter(sampler_logprobs));
    return (logprobs.detach() - float_tensor(sampler_logprobs, logprobs.device())).expm1().abs().max();
}

// Without a value loss or a KL term, a sample with zero advantage adds nothing to the loss or its
// gradient, and is dropped. One sample is always kept, for the metrics. Samples with the same prompt are
// made adjacent.
std::vector<const Experience*> samples_with_gradient(MiniBatch mini_batch, double kl_coef,
                                                     const Config& config) {
    std::vector<const Experience*> selected(mini_batch.begin(), mini_batch.end());
    if (kl_coef == 0 && !config.algorithm.spec().has_value_function) {
        std::erase_if(selected, [](const Experience* sample) {
            return std::ranges::all_of(sample->advantages, [](float value) { return value == 0; });
        });
        if (selected.empty()) selected.push_back(mini_batch.front());
    }
    std::ranges::sort(selected, {}, [](const Experience* sample) {
        return std::tuple(sample->group, sample->pass, sample);
    });
    return selected;
}

// Runs forward and backward over this rank's slice of one mini-batch. The slice may be empty.
void run_micro_batches(MiniBatch mini_batch, bool is_first, double kl_coef, const Config& config,
                       const RankModels& models, Collectives& collectives, Updates& updates) {
    std::vector<const Experience*> selected = samples_with_gradient(mini_batch, kl_coef, config);
    const std::vector<const Trajectory*> all(selected.begin(), selected.end());
    const IndexRange slice = collectives.balanced_slice(computed_tokens(all));
    const MiniBatch local_samples = std::span(selected).subspan(slice.begin, slice.size());
    const auto sequences = std::span(all).subspan(slice.begin, slice.size());

    for (const auto& [start, count] : split_micro_batches(models.policy, sequences, config.batch.micro)) {
        const TargetTokens batch(sequences.subspan(start, count));
        const ResponseScores current =
            score_responses(models.policy, models.values(), batch, config.generation.temperature);
        LossInput input = loss_input(local_samples.subspan(start, count), mini_batch, config, kl_coef,
                                     current.logprobs.device());
        input.logprobs = current.logprobs;
        input.values = current.values;
        // A different batch changes the rounding of a sample's logprobs, in bfloat16 by more than GSPO's
        // clip range.
        if (is_first && !config.algorithm.spec().has_value_function)
            input.old_logprobs = current.logprobs.detach();
        updates.backward(online_algorithms().at(config.algorithm.name).loss(input, config.algorithm),
                         start + count == slice.size());
        if (is_first)
            updates.loss_stats().track_max(
                "policy/first_ratio_error",
                ratio_error(current.logprobs, local_samples.subspan(start, count)));
        if (!models.critic) continue;
        input.values = critic_values(*models.critic, batch);
        updates.backward(value_loss(input, config.algorithm), false);
    }
}

}  // namespace

LossInput loss_input(MiniBatch micro_batch, MiniBatch mini_batch, const Config& config, double kl_coef,
                     at::Device device) {
    const auto joined = [&](std::vector<float> Experience::*field) {
        std::vector<float> values;
        for (const Experience* sample : micro_batch)
            std::ranges::copy(sample->*field, std::back_inserter(values));
        return float_tensor(values, device);
    };
    const auto length = [](const Experience* sample) { return sample->loss_tokens(); };
    std::vector<int64_t> lengths(micro_batch.size());
    std::ranges::transform(micro_batch, lengths.begin(), length);
    return {.old_logprobs = joined(&Experience::logprobs),
            .old_values = joined(&Experience::values),
            .advantages = joined(&Experience::advantages),
            .returns = joined(&Experience::returns),
            .mini_batch_tokens =
                std::transform_reduce(mini_batch.begin(), mini_batch.end(), int64_t{0}, std::plus(), length),
            .mini_batch_samples = std::ssize(mini_batch),
            .reference_logprobs = joined(&Experience::reference_logprobs),
            .lengths = index_tensor(lengths, device),
            .kl_coef = kl_coef,
            .max_response_length =
                std::max(config.generation.max_response_tokens(0), config.generation.max_response_tokens(1))};
}

std::vector<std::vector<const Experience*>> mini_batches(const std::vector<Experience>& samples, int step,
                                                         const Config& config) {
    std::vector<std::vector<const Experience*>> batches;
    for (uint64_t epoch = 0; epoch < static_cast<uint64_t>(config.batch.epochs); ++epoch) {
        Random shuffle(RandomPurpose::MiniBatches, {config.seed, static_cast<uint64_t>(step), epoch});
        int taken = 0;
        for (const int64_t i : shuffle.permutation(std::ssize(samples))) {
            if (samples[i].advantages.empty()) continue;
            if (taken++ % config.batch.mini == 0) batches.emplace_back();
            batches.back().push_back(&samples[i]);
        }
    }
    return batches;
}

void train_on_samples(const std::vector<Experience>& samples, int step, double kl_coef, const Config& config,
                      const RankModels& models, Collectives& collectives, Updates& updates) {
    bool is_first = true;
    for (const std::vector<const Experience*>& mini_batch : mini_batches(samples, step, config)) {
        updates.run(
            [&] { run_micro_batches(mini_batch, is_first, kl_coef, config, models, collectives, updates); });
        is_first = false;
    }
}

}  // namespace reins
