#include "engine/trainer/step/evaluation.h"

#include <c10/core/GradMode.h>

#include "engine/trainer/step/episode_metrics.h"
#include "engine/trainer/step/example_batch.h"
#include "engine/trainer/step/loss_stats.h"
#include "engine/trainer/step/rollout.h"
#include "engine/trainer/step/scoring.h"
#include "schema/ranks/heartbeat.h"
#include "schema/records/metrics.h"

namespace reins {
namespace {

template <typename Item>
std::vector<const Item*> pointers_to(const std::vector<Item>& items) {
    std::vector<const Item*> pointers(items.size());
    std::ranges::transform(items, pointers.begin(), [](const Item& item) { return &item; });
    return pointers;
}

// A generated sample gets the group number of the example whose prompt it answers.
RolloutPlan plan_for_examples(const BatchKey& batch_key, const std::vector<Example>& examples,
                              const Config& config) {
    RolloutPlan plan{batch_key, config.eval_samples_per_prompt};
    const int max_groups = config.algorithm.spec().trains_reward_model ? 0 : config.eval_generations;
    for (int i = 0; i < std::ssize(examples) && std::ssize(plan.groups) < max_groups; ++i) {
        if (!examples[i].prompt_tokens.empty()) plan.groups.push_back({examples[i].index, i});
    }
    plan.prompt = [&examples, groups = plan.groups](size_t group_index) {
        const Example& example = examples[groups[group_index].number];
        return Prompt{example.prompt, example.prompt_tokens, example.columns, example.is_chat};
    };
    return plan;
}

}  // namespace

EvalSet::EvalSet(std::string name, const Config& config, PromptMaker maker)
    : name_(std::move(name)),
      config_(&config),
      maker_(std::move(maker)),
      rows_(usable_rows(config.data.eval.value(), config.data, maker_.value())) {}

EvalSet::EvalSet(std::string name, const Config& config, std::vector<Example> examples)
    : name_(std::move(name)), config_(&config), examples_(std::move(examples)) {}

void EvalSet::evaluate(int step, RankModels& models, Collectives& collectives, Report& report) const {
    const Config& config = *config_;
    const BatchKey batch_key{Split::Eval, step, name_};
    heartbeat::enter_phase("evaluate");
    StepMetrics metrics;
    if (!examples_.empty()) {
        const c10::NoGradGuard no_grad;
        LossStats loss_stats;
        const std::vector<const Example*> all = pointers_to(examples_);
        report.samples.push_back(
            batch_of(run_examples({batch_key, all}, config, models, collectives,
                                  [&](const Loss& loss, bool /*is_last*/) { loss_stats.add(loss); })
                         .records));
        models.lockstep->finish();
        metrics = loss_stats.merge(1, collectives);
    }

    const RolloutPlan plan = maker_ ? plan_rollout(batch_key, rows_.all(), 0, config, *maker_)
                                    : plan_for_examples(batch_key, examples_, config);
    if (!plan.groups.empty()) {
        const RolloutResult rollout = roll_out(plan, config, models, collectives);
        metrics.update(sample_metrics(rollout.all.samples, config.rewards));
        metrics.update(pass_at_k_metrics(rollout.all.samples, config.eval_pass_reward));
        if (config.environment)
            describe_episodes(rollout.all.samples, *models.tool_host, metrics, report.warnings);
        report.samples.push_back(batch_of(rollout.completed_records(rollout.all.samples, config)));
        std::ranges::copy(check_step_scores(rollout.all.samples, config, plan.samples_per_prompt),
                          std::back_inserter(report.warnings));
        std::ranges::copy(sample_warnings(metrics), std::back_inserter(report.warnings));
    }
    const std::string prefix = std::string(kEvalPrefix) + (name_.empty() ? "" : name_ + "/");
    report.metrics.update(metrics, prefix);
}

}  // namespace reins
