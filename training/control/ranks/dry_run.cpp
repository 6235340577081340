#include "control/ranks/dry_run.h"

#include <fmt/format.h>

#include "control/ranks/temporary_ranks.h"
#include "schema/config/eval_sets.h"

namespace reins {
namespace {

constexpr int64_t kAssumedSaveRate = 200'000'000;  // bytes a second, with the checksum and the flush
constexpr int64_t kSavedBytesPerParameter = 12;    // its value and two moments, in float32

// The last step is always among them.
int steps_due(int steps, int every) {
    return every > 0 ? (steps - 1) / every + 1 : 1;
}

double trial_metric(const TrialStep& trial, const char* name) {
    return number_from_json(trial.report.metrics.value(name, Json())).value_or(0);
}

// An evaluation is a step without the update, over other rows.
void project_evaluation(const RunPlan& plan, const Config& config, const TrialStep& trial, Projection& into) {
    const bool offline = is_offline(config.algorithm.name);
    const double step = trial.step_seconds.value();
    // A forward pass is a third of training's work. DPO's reference adds one to both.
    const double row_seconds = step * (config.algorithm.name == "dpo" ? 0.5 : 1.0 / 3) / config.batch.prompts;
    const double sample_seconds =
        std::max(0.0, step - trial_metric(trial, "time/update")) /
        ((config.batch.prompts + trial_metric(trial, "group/resampled")) * config.batch.samples_per_prompt);
    bool generates = false;
    const auto rows_of = [&](const std::string& split) {
        const Json file = plan.data.value(split, Json::object());
        return file.value("rows", 0.0) - file.value("left_out", 0.0);
    };
    const auto add_set = [&](double rows, const Config& set) {
        if (rows == 0) return;
        const double samples = rows * set.eval_samples_per_prompt;
        if (set.rewards.empty()) {
            into.evaluation_seconds += rows * row_seconds;
            generates = generates || (set.eval_generations > 0 && !set.algorithm.trains_reward_model());
        } else if (offline) {
            generates = true;
        } else {
            into.evaluation_seconds +=
                samples * sample_seconds * set.generation.max_new_tokens / config.generation.max_new_tokens;
        }
    };
    add_set(rows_of("eval") + config.data.holdout * rows_of("train"), config);
    for (const Config& set : config.eval_sets) add_set(rows_of(std::string(kEvalSetPrefix) + set.name), set);
    into.evaluations = 1 + steps_due(config.steps, config.eval_every);
    into.notes.push_back(fmt::format(
        "Evaluation was not run. Its time is scaled from this step's {} by the number of held-out rows{}.",
        offline ? "forward passes" : "generation and scoring",
        offline && generates ? ", and leaves out the samples that it generates" : ""));
}

std::string why_steps_may_grow(const Config& config, const TrialStep& trial) {
    if (is_offline(config.algorithm.name))
        return "A later step with longer examples needs more time and memory.";
    if (!config.generation.random_limit_from && trial_metric(trial, "response/truncated") >= 1) return "";
    const int limit = std::max(config.generation.longest_response(0), config.generation.longest_response(1));
    const double length = trial_metric(trial, "response/length");
    if (length >= limit) return "";
    return fmt::format(
        "Responses had {:.1f} tokens on average, and may have up to {}. If they grow, later steps need more "
        "time and memory.",
        length, limit);
}

}  // namespace

TrialStep try_first_step(Launch launch, const std::vector<std::string>& devices,
                         const std::function<void(const Diagnosis&)>& on_alarm) {
    ScratchRanks ranks("The dry run", typed_config(launch.config).health, on_alarm);
    TrialStep trial;
    const double began = steady_seconds();
    if (const std::optional<Report> loaded = ranks.start(std::move(launch), devices)) {
        trial.load_seconds = steady_seconds() - began;
        trial.trained_parameters = loaded->details.at("weights").at("trained_parameters");
        trial.report.warnings = loaded->warnings;
    }
    if (std::optional<Report> stepped = ranks.carry_out({Order::Action::Train, 1})) {
        stepped->warnings.insert(stepped->warnings.begin(), trial.report.warnings.begin(),
                                 trial.report.warnings.end());
        trial.report = std::move(*stepped);
        if (trial.report.broken_reward.empty())
            trial.step_seconds = steady_seconds() - began - trial.load_seconds.value();
    }
    for (const RankSigns& signs : ranks.signs())
        trial.peak_memory_bytes.push_back(signs.beat.peak_memory_bytes);
    ranks.end();
    trial.failure = ranks.failure();
    trial.refused = ranks.refused();
    if (!trial.report.broken_reward.empty()) trial.failure = {std::nullopt, trial.report.broken_reward};
    return trial;
}

Projection project_run(const RunPlan& plan, const TrialStep& trial) {
    const Config config = typed_config(plan.config);
    const int64_t saved_bytes = kSavedBytesPerParameter * trial.trained_parameters;
    Projection projection{.saves = steps_due(config.steps, config.checkpoint_every),
                          .save_seconds = static_cast<double>(saved_bytes) / kAssumedSaveRate};
    projection.notes.push_back(
        fmt::format("The projection assumes that every step takes as long as this one, which includes "
                    "warming up, and that "
                    "a checkpoint's {} are written at {} a second.",
                    format_bytes(saved_bytes), format_bytes(kAssumedSaveRate)));
    if (config.evaluates()) project_evaluation(plan, config, trial, projection);
    if (std::string why = why_steps_may_grow(config, trial); !why.empty())
        projection.notes.push_back(std::move(why));
    projection.seconds = trial.load_seconds.value() + config.steps * trial.step_seconds.value() +
                         projection.evaluations * projection.evaluation_seconds +
                         projection.saves * projection.save_seconds;
    return projection;
}

}  // namespace reins
