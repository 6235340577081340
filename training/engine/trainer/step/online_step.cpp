// Rollout, advantages, and epochs of updates.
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

// Without what a forward pass adds.
LossInput loss_input(MiniBatch own, MiniBatch whole, at::Device device) {
    const auto joined = [&](std::vector<float> Experience::*field) {
        std::vector<float> values;
        for (const Experience* sample : own) std::ranges::copy(sample->*field, std::back_inserter(values));
        return float_tensor(values, device);
    };
    const auto length = [](const Experience* sample) { return std::ssize(sample->response); };
    std::vector<int64_t> lengths(own.size());
    std::ranges::transform(own, lengths.begin(), length);
    return {
        .old_logprobs = joined(&Experience::logprobs),
        .old_values = joined(&Experience::values),
        .advantages = joined(&Experience::advantages),
        .returns = joined(&Experience::returns),
        .update_tokens = std::transform_reduce(whole.begin(), whole.end(), int64_t{0}, std::plus(), length),
        .update_samples = std::ssize(whole),
        .reference_logprobs = joined(&Experience::reference_logprobs),
        .lengths = index_tensor(lengths, device)};
}

// [tokens] to the largest |ratio - 1| against the sampler.
at::Tensor ratio_error(const at::Tensor& logprobs, MiniBatch samples) {
    std::vector<float> samplers;
    for (const Experience* sample : samples)
        std::ranges::copy(sample->sampler_logprobs, std::back_inserter(samplers));
    return (logprobs.detach() - float_tensor(samplers, logprobs.device())).expm1().abs().max();
}

class OnlineStep {
public:
    OnlineStep(const Launch& launch, const Config& config, Actors& actors, Collectives& collectives)
        : config_(config),
          actors_(actors),
          collectives_(collectives),
          maker_(config, policy_tokenizer_folder(launch), actors.tokenizer, actors.policy.info.context,
                 launch.created),
          rows_(usable_rows(config.data.train, config.data, maker_)),
          order_(rows_.size(), config.seed, config.data.shuffle) {}

    StepResult operator()(int step, TrainerState& state, Updates& updates) {
        std::vector<Experience> samples;
        const std::vector<RolloutResult> rounds = roll_out_rounds(step, state.prompts_used, samples);
        const std::vector<std::string> warnings =
            judge_scores(samples, config_, config_.batch.samples_per_prompt);
        const int groups = samples.back().group + 1;
        state.prompts_used += groups;

        pulse::enter_phase("update");
        Stopwatch updating;
        const int masked = add_advantages(samples, config_, state.kl_coef, state.scores);
        train_epochs(samples, step, state.kl_coef, updates);

        StepResult result = describe(rounds, samples);
        result.report.warnings.insert(result.report.warnings.begin(), warnings.begin(), warnings.end());
        Json& metrics = result.report.metrics;
        metrics["kl/coef"] = number_to_json(state.kl_coef);
        metrics["time/update"] = updating.lap();
        add_group_figures(samples, groups, result.report);
        if (config_.algorithm.mask_truncated) metrics["response/masked"] = masked;
        result.all_masked = masked > 0 && updates.applied() + updates.skipped() == 0;
        if (result.all_masked) {
            result.report.warnings.emplace_back(
                "Some steps make no update, since all their responses are cut off and "
                "algorithm.mask_truncated leaves "
                "those out. Raise generation.max_new_tokens.");
        }
        if (const double kl = number_from_json(metrics["kl/sequence"]).value(); std::isfinite(kl))
            state.kl_coef = next_kl_coef(state.kl_coef, kl, config_.trained_samples(), config_.algorithm.kl);
        return result;
    }

private:
    // Each round after the first has a new prompt for each group that had no spread.
    std::vector<RolloutResult> roll_out_rounds(int step, int64_t position, std::vector<Experience>& samples) {
        std::vector<RolloutResult> rounds;
        int groups = 0;
        for (size_t wanted = config_.batch.prompts; wanted > 0;) {
            std::vector<UsableRow> rows;
            while (rows.size() < wanted)
                rows.push_back(rows_.at(order_.at(position + groups + std::ssize(rows))));
            const RolloutPlan plan =
                plan_rollout({Split::Train, step}, std::move(rows), groups, config_, maker_);
            RolloutResult& round = rounds.emplace_back(roll_out(plan, config_, actors_, collectives_));
            // The round keeps their number.
            std::ranges::move(round.all.samples, std::back_inserter(samples));
            groups += static_cast<int>(wanted);
            if (std::ssize(rounds) > config_.algorithm.resample) break;

            // Groups with no score have no spread, and a broken reward should not be tried on round after
            // round.
            judge_scores(samples, config_, config_.batch.samples_per_prompt);
            const std::set<int> flat = groups_with_no_spread(samples, config_);
            for (Experience& sample : samples)
                sample.replaced = sample.replaced || flat.contains(sample.group);
            wanted = flat.size();
        }
        return rounds;
    }

    void train_epochs(const std::vector<Experience>& samples, int step, double kl_coef,
                      Updates& updates) const {
        for (uint64_t epoch = 0; epoch < static_cast<uint64_t>(config_.batch.epochs); ++epoch) {
            std::vector<const Experience*> order;
            Random shuffle(Draw::MiniBatches, {config_.seed, static_cast<uint64_t>(step), epoch});
            for (const int64_t i : shuffle.permutation(std::ssize(samples))) {
                if (!samples[i].advantages.empty()) order.push_back(&samples[i]);
            }
            for (size_t start = 0; start < order.size(); start += config_.batch.mini) {
                const MiniBatch mini_batch = std::span(order).subspan(
                    start, std::min<size_t>(config_.batch.mini, order.size() - start));
                updates.make([&] { run_passes(mini_batch, epoch == 0 && start == 0, kl_coef, updates); });
            }
        }
    }

    // With no value and no KL in the loss, an advantage of 0 adds nothing to it or its gradient. One sample
    // always stays, for the figures. Those of one prompt stand together.
    std::vector<const Experience*> worth_computing(MiniBatch mini_batch, double kl_coef) const {
        std::vector<const Experience*> wanted(mini_batch.begin(), mini_batch.end());
        if (kl_coef == 0 && !online_algorithm(config_.algorithm.name).uses_values) {
            std::erase_if(wanted, [](const Experience* sample) {
                return std::ranges::all_of(sample->advantages, [](float value) { return value == 0; });
            });
            if (wanted.empty()) wanted.push_back(mini_batch.front());
        }
        std::ranges::sort(wanted, {}, [](const Experience* sample) {
            return std::tuple(sample->group, sample->pass, sample);
        });
        return wanted;
    }

    // Forward and backward over this rank's share of one mini-batch, which may be empty.
    void run_passes(MiniBatch mini_batch, bool is_first, double kl_coef, Updates& updates) const {
        std::vector<const Experience*> wanted = worth_computing(mini_batch, kl_coef);
        std::vector<Exchange> all;
        all.reserve(wanted.size());
        for (const Experience* sample : wanted) all.push_back({sample->prompt, sample->response});
        std::vector<int64_t> costs = shared_tokens(all);
        for (size_t i = 0; i < all.size(); ++i) costs[i] = all[i].length() - costs[i];
        const Share share = collectives_.balanced_share(costs);
        const MiniBatch mine = std::span(wanted).subspan(share.begin, share.size());
        const auto exchanges = std::span(all).subspan(share.begin, share.size());

        for (const auto& [start, count] : forward_passes(actors_.policy, exchanges, config_.batch.micro)) {
            const auto batch = exchanges.subspan(start, count);
            const ResponseScores now =
                score_responses(actors_.policy, actors_.values(), batch, config_.generation.temperature);
            LossInput input = loss_input(mine.subspan(start, count), mini_batch, now.logprobs.device());
            input.logprobs = now.logprobs;
            input.values = now.values;
            // Another batch around a sample rounds its figures otherwise, which in bfloat16 is more than
            // GSPO's clip.
            if (is_first && !online_algorithm(config_.algorithm.name).uses_values)
                input.old_logprobs = now.logprobs.detach();
            input.kl_coef = kl_coef;
            input.longest_response =
                std::max(config_.generation.longest_response(0), config_.generation.longest_response(1));
            updates.learn(online_algorithm(config_.algorithm.name).loss(input, config_.algorithm),
                          start + count == share.size());
            if (is_first)
                updates.tally().keep_largest("policy/first_ratio_error",
                                             ratio_error(now.logprobs, mine.subspan(start, count)));
            if (!actors_.critic) continue;
            input.values = critic_values(*actors_.critic, batch);
            updates.learn(value_loss(input, config_.algorithm), false);
        }
    }

    StepResult describe(const std::vector<RolloutResult>& rounds,
                        const std::vector<Experience>& samples) const {
        StepResult result{{.metrics = sample_metrics(samples, config_.rewards)}};
        Report& report = result.report;
        std::span<const Experience> rest = samples;
        for (const RolloutResult& round : rounds) {
            report.samples.push_back(round.record_lines(rest, config_));
            for (const auto& [name, seconds] : round.all.seconds)
                report.metrics[name] = report.metrics.value(name, 0.0) + seconds;
            for (const Experience& sample : rest.subspan(round.mine.begin, round.mine.size()))
                result.own_tokens += std::ssize(sample.response);
            rest = rest.subspan(round.all.samples.size());
        }
        for (const Experience& sample : samples) result.tokens += std::ssize(sample.response);
        std::ranges::copy(sample_warnings(report.metrics), std::back_inserter(report.warnings));
        return result;
    }

    void add_group_figures(const std::vector<Experience>& samples, int groups, Report& report) const {
        if (!online_algorithm(config_.algorithm.name).compares_groups) return;
        const int replaced = groups - config_.batch.prompts;
        const auto flat = static_cast<int>(groups_with_no_spread(samples, config_).size());
        report.metrics["group/no_spread"] = static_cast<double>(flat + replaced) / groups;
        if (config_.algorithm.resample > 0) report.metrics["group/resampled"] = replaced;
        if (flat < config_.batch.prompts) return;
        report.warnings.emplace_back(
            "In some steps every group's scores are equal, so the rewards teach nothing. group/no_spread "
            "shows the share. "
            "Use prompts that the policy sometimes solves, or raise batch.samples_per_prompt or "
            "algorithm.resample.");
    }

    const Config& config_;
    Actors& actors_;
    Collectives& collectives_;
    PromptMaker maker_;
    PackedRows rows_;
    PromptOrder order_;
};

}  // namespace

Step make_online_step(const Launch& launch, const Config& config, Actors& actors, Collectives& collectives) {
    return OnlineStep(launch, config, actors, collectives);
}

}  // namespace reins
