// The online training step: a rollout, its advantages, and epochs of updates.
#include <cmath>

#include "engine/trainer/policy_files.h"
#include "engine/trainer/step/advantages.h"
#include "engine/trainer/step/episode_metrics.h"
#include "engine/trainer/step/online_updates.h"
#include "engine/trainer/step/rollout.h"
#include "engine/trainer/step/scoring.h"
#include "engine/trainer/step/step.h"
#include "engine/trainer/step/stopwatch.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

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
        // If a reward fails, the state is saved, and must still be that of the last complete step.
        int64_t position = state.prompts_used;
        const std::vector<RolloutResult> rounds = roll_out_rounds(step, position, samples);
        const std::vector<std::string> warnings =
            check_step_scores(samples, config_, config_.batch.samples_per_prompt);
        const int groups = samples.back().group + 1;
        state.prompts_used = position;

        heartbeat::enter_phase("update");
        Stopwatch updating;
        const int masked = add_advantages(samples, config_, state.kl_coef, state.scores);
        train_on_samples(samples, step, state.kl_coef, config_, models_, collectives_, updates);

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
            require_a_working_episode(samples);
            groups += static_cast<int>(needed);
            if (std::ssize(rounds) > config_.algorithm.resample) break;

            // Groups without scores also have zero variance, so check first: a broken reward should not be
            // retried round after round.
            check_step_scores(samples, config_, config_.batch.samples_per_prompt);
            needed = replace_zero_variance_groups(samples, config_);
        }
        return rounds;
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
                result.own_tokens += sample.loss_tokens();
            rest = rest.subspan(round.all.samples.size());
        }
        for (const Experience& sample : samples) result.tokens += sample.loss_tokens();
        if (config_.environment)
            describe_episodes(samples, *models_.tool_host, report.metrics, report.warnings);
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
