// The online training step: a rollout, its advantages, and epochs of updates.
#include <ATen/ATen.h>

#include "engine/algorithms/ppo.h"
#include "engine/trainer/policy_files.h"
#include "engine/trainer/step/advantages.h"
#include "engine/trainer/step/rollout.h"
#include "engine/trainer/step/scoring.h"
#include "engine/trainer/step/step.h"
#include "engine/trainer/step/stopwatch.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using MiniBatch = std::span<const Experience* const>;

// Everything except the outputs of the forward pass.
LossInput loss_input(MiniBatch micro_batch, MiniBatch mini_batch, at::Device device) {
    const auto joined = [&](std::vector<float> Experience::*field) {
        std::vector<float> values;
        for (const Experience* sample : micro_batch)
            std::ranges::copy(sample->*field, std::back_inserter(values));
        return float_tensor(values, device);
    };
    const auto length = [](const Experience* sample) { return std::ssize(sample->response); };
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
            .lengths = index_tensor(lengths, device)};
}

// The largest |ratio - 1| between `logprobs`, which is [tokens], and the sampler's logprobs.
at::Tensor ratio_error(const at::Tensor& logprobs, MiniBatch samples) {
    std::vector<float> sampler_logprobs;
    for (const Experience* sample : samples)
        std::ranges::copy(sample->sampler_logprobs, std::back_inserter(sampler_logprobs));
    return (logprobs.detach() - float_tensor(sampler_logprobs, logprobs.device())).expm1().abs().max();
}

class OnlineStep {
public:
    OnlineStep(const Launch& launch, const Config& config, RankModels& models, Collectives& collectives)
        : config_(config),
          models_(models),
          collectives_(collectives),
          maker_(config, policy_tokenizer_folder(launch), models.tokenizer, models.policy.info.max_positions,
                 launch.created),
          rows_(usable_rows(config.data.train, config.data, maker_)),
          order_(rows_.size(), config.seed, config.data,
                 [this](int64_t prompt) { return rows_.at(prompt).index; }) {}

    StepResult operator()(int step, TrainerState& state, Updates& updates) {
        std::vector<Experience> samples;
        const std::vector<RolloutResult> rounds = roll_out_rounds(step, state.prompts_used, samples);
        const std::vector<std::string> warnings =
            check_step_scores(samples, config_, config_.batch.samples_per_prompt);
        const int groups = samples.back().group + 1;

        heartbeat::enter_phase("update");
        Stopwatch updating;
        const int masked = add_advantages(samples, config_, state.kl_coef, state.scores);
        train_epochs(samples, step, state.kl_coef, updates);

        StepResult result = describe(rounds, samples);
        result.report.warnings.insert(result.report.warnings.begin(), warnings.begin(), warnings.end());
        StepMetrics& metrics = result.report.metrics;
        metrics.set("kl/coef", state.kl_coef);
        metrics.set("time/update", updating.lap());
        add_group_metrics(samples, groups, result.report);
        if (config_.algorithm.mask_truncated) metrics.set_count("response/masked", masked);
        result.all_masked = masked > 0 && updates.applied() + updates.skipped() == 0;
        if (result.all_masked) {
            result.report.warnings.emplace_back(
                "Some steps make no update, since all their responses are truncated and "
                "algorithm.mask_truncated masks them. Raise generation.max_new_tokens.");
        }
        if (const double kl = metrics.get("kl/sequence").value(); std::isfinite(kl))
            state.kl_coef = next_kl_coef(state.kl_coef, kl, config_.trained_samples(), config_.algorithm.kl);
        return result;
    }

private:
    // Dynamic sampling: each round after the first draws a new prompt for each zero-variance group.
    std::vector<RolloutResult> roll_out_rounds(int step, int64_t& position,
                                               std::vector<Experience>& samples) {
        std::vector<RolloutResult> rounds;
        int groups = 0;
        for (size_t needed = config_.batch.prompts; needed > 0;) {
            std::vector<UsableRow> rows;
            while (rows.size() < needed) rows.push_back(rows_.at(order_.next(position)));
            const RolloutPlan plan =
                plan_rollout({Split::Train, step}, std::move(rows), groups, config_, maker_);
            RolloutResult& round = rounds.emplace_back(roll_out(plan, config_, models_, collectives_));
            // Moving the samples leaves `round.all.samples.size()` intact, which describe() needs.
            std::ranges::move(round.all.samples, std::back_inserter(samples));
            groups += static_cast<int>(needed);
            if (std::ssize(rounds) > config_.algorithm.resample) break;

            // Groups without scores also have zero variance, so check first: a broken reward should not be
            // retried round after round.
            check_step_scores(samples, config_, config_.batch.samples_per_prompt);
            const std::set<int> zero_variance = zero_variance_groups(samples, config_);
            for (Experience& sample : samples)
                sample.replaced = sample.replaced || zero_variance.contains(sample.group);
            needed = zero_variance.size();
        }
        return rounds;
    }

    void train_epochs(const std::vector<Experience>& samples, int step, double kl_coef,
                      Updates& updates) const {
        for (uint64_t epoch = 0; epoch < static_cast<uint64_t>(config_.batch.epochs); ++epoch) {
            std::vector<const Experience*> order;
            Random shuffle(RandomPurpose::MiniBatches, {config_.seed, static_cast<uint64_t>(step), epoch});
            for (const int64_t i : shuffle.permutation(std::ssize(samples))) {
                if (!samples[i].advantages.empty()) order.push_back(&samples[i]);
            }
            for (size_t start = 0; start < order.size(); start += config_.batch.mini) {
                const MiniBatch mini_batch = std::span(order).subspan(
                    start, std::min<size_t>(config_.batch.mini, order.size() - start));
                updates.run(
                    [&] { run_micro_batches(mini_batch, epoch == 0 && start == 0, kl_coef, updates); });
            }
        }
    }

    // Without a value loss or a KL term, a sample with zero advantage adds nothing to the loss or its
    // gradient, and is dropped. One sample is always kept, for the metrics. Samples with the same prompt are
    // made adjacent.
    std::vector<const Experience*> samples_with_gradient(MiniBatch mini_batch, double kl_coef) const {
        std::vector<const Experience*> selected(mini_batch.begin(), mini_batch.end());
        if (kl_coef == 0 && !config_.algorithm.spec().has_value_function) {
            std::erase_if(selected, [](const Experience* sample) {
                return std::ranges::all_of(sample->advantages, [](float value) { return value == 0; });
            });
            if (selected.empty()) selected.push_back(mini_batch.front());
        }
        std::ranges::sort(selected, {}, [](const Experience* sample) {
            return std::tuple(sample->group, sample->turn, sample);
        });
        return selected;
    }

    // Runs forward and backward over this rank's slice of one mini-batch. The slice may be empty.
    void run_micro_batches(MiniBatch mini_batch, bool is_first, double kl_coef, Updates& updates) const {
        std::vector<const Experience*> selected = samples_with_gradient(mini_batch, kl_coef);
        std::vector<PromptResponse> all;
        all.reserve(selected.size());
        for (const Experience* sample : selected) all.push_back({sample->prompt, sample->response});
        std::vector<int64_t> costs = shared_tokens(all);
        for (size_t i = 0; i < all.size(); ++i) costs[i] = all[i].length() - costs[i];
        const IndexRange slice = collectives_.balanced_slice(costs);
        const MiniBatch local_samples = std::span(selected).subspan(slice.begin, slice.size());
        const auto sequences = std::span(all).subspan(slice.begin, slice.size());

        for (const auto& [start, count] :
             split_micro_batches(models_.policy, sequences, config_.batch.micro)) {
            const auto batch = sequences.subspan(start, count);
            const ResponseScores current =
                score_responses(models_.policy, models_.values(), batch, config_.generation.temperature);
            LossInput input =
                loss_input(local_samples.subspan(start, count), mini_batch, current.logprobs.device());
            input.logprobs = current.logprobs;
            input.values = current.values;
            // A different batch changes the rounding of a sample's logprobs, in bfloat16 by more than GSPO's
            // clip range.
            if (is_first && !config_.algorithm.spec().has_value_function)
                input.old_logprobs = current.logprobs.detach();
            input.kl_coef = kl_coef;
            input.max_response_length = std::max(config_.generation.max_response_tokens(0),
                                                 config_.generation.max_response_tokens(1));
            updates.backward(online_algorithms().at(config_.algorithm.name).loss(input, config_.algorithm),
                             start + count == slice.size());
            if (is_first)
                updates.loss_stats().track_max(
                    "policy/first_ratio_error",
                    ratio_error(current.logprobs, local_samples.subspan(start, count)));
            if (!models_.critic) continue;
            input.values = critic_values(*models_.critic, batch);
            updates.backward(value_loss(input, config_.algorithm), false);
        }
    }

    StepResult describe(const std::vector<RolloutResult>& rounds,
                        const std::vector<Experience>& samples) const {
        StepResult result{{.metrics = sample_metrics(samples, config_.rewards)}};
        Report& report = result.report;
        std::span<const Experience> rest = samples;
        for (const RolloutResult& round : rounds) {
            result.records.push_back(round.completed_records(rest, config_));
            for (const auto& [name, seconds] : round.all.seconds)
                report.metrics.set(name, report.metrics.get(name).value_or(0) + seconds);
            for (const Experience& sample : rest.subspan(round.local.begin, round.local.size()))
                result.own_tokens += std::ssize(sample.response);
            rest = rest.subspan(round.all.samples.size());
        }
        for (const Experience& sample : samples) result.tokens += std::ssize(sample.response);
        std::ranges::copy(sample_warnings(report.metrics), std::back_inserter(report.warnings));
        return result;
    }

    void add_group_metrics(const std::vector<Experience>& samples, int groups, Report& report) const {
        if (!config_.algorithm.spec().compares_groups) return;
        const int replaced = groups - config_.batch.prompts;
        const auto zero_variance = static_cast<int>(zero_variance_groups(samples, config_).size());
        report.metrics.set("group/no_spread", static_cast<double>(zero_variance + replaced) / groups);
        if (config_.algorithm.resample > 0) report.metrics.set_count("group/resampled", replaced);
        if (zero_variance < config_.batch.prompts) return;
        report.warnings.emplace_back(
            "In some steps every group's scores are equal, so the rewards teach nothing. group/no_spread "
            "shows the fraction of such groups. Use prompts that the policy sometimes solves, or raise "
            "batch.samples_per_prompt or algorithm.resample.");
    }

    const Config& config_;
    RankModels& models_;
    Collectives& collectives_;
    PromptMaker maker_;
    PackedRows rows_;
    PromptOrder order_;
};

}  // namespace

Step make_online_step(const Launch& launch, const Config& config, RankModels& models,
                      Collectives& collectives) {
    return OnlineStep(launch, config, models, collectives);
}

}  // namespace reins
