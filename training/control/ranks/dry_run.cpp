#include "control/ranks/dry_run.h"

#include <fmt/format.h>

#include "control/ranks/temporary_ranks.h"
#include "schema/config/eval_sets.h"

namespace reins {
namespace {

constexpr int64_t kAssumedSaveRate = 200'000'000;  // bytes per second, including the checksum and the flush
constexpr int64_t kSavedBytesPerParameter = 12;    // its value and two moments, in float32

// How many steps fall on the interval `every`. The last step always counts.
int steps_due(int steps, int every) {
    return every > 0 ? (steps - 1) / every + 1 : 1;
}

double dry_run_metric(const DryRunStep& dry_run, const char* name) {
    return dry_run.report.metrics.get(name).value_or(0);
}

// An evaluation is a step without the update, over other rows.
void project_evaluation(const RunPlan& plan, const Config& config, const DryRunStep& dry_run,
                        Projection& into) {
    const bool offline = config.algorithm.spec().is_offline();
    const double step = dry_run.step_seconds.value();
    // A forward pass is a third of a training step's work. A reference model adds one forward pass to both.
    const double row_seconds =
        step * (config.algorithm.spec().needs_reference ? 0.5 : 1.0 / 3) / config.batch.prompts;
    const double sample_seconds = std::max(0.0, step - dry_run_metric(dry_run, "time/update")) /
                                  ((config.batch.prompts + dry_run_metric(dry_run, "group/resampled")) *
                                   config.batch.samples_per_prompt);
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
            generates = generates || (set.eval_generations > 0 && !set.algorithm.spec().trains_reward_model);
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
        "Evaluation was not run. Its time is scaled from this step's {} by the number of eval rows{}.",
        offline ? "forward passes" : "generation and scoring",
        offline && generates ? ", and excludes the samples that it generates" : ""));
}

std::string why_steps_may_grow(const Config& config, const DryRunStep& dry_run) {
    if (config.algorithm.spec().is_offline())
        return "A later step with longer examples needs more time and memory.";
    if (!config.generation.random_limit_from && dry_run_metric(dry_run, "response/truncated") >= 1) return "";
    const int limit =
        std::max(config.generation.max_response_tokens(0), config.generation.max_response_tokens(1));
    const double length = dry_run_metric(dry_run, "response/length");
    if (length >= limit) return "";
    return fmt::format(
        "Responses had {:.1f} tokens on average, and may have up to {}. If they grow, later steps need more "
        "time and memory.",
        length, limit);
}

}  // namespace

DryRunStep try_first_step(Launch launch, const std::vector<std::string>& devices,
                          const std::function<void(const Diagnosis&)>& on_alarm) {
    TemporaryRanks ranks("The dry run", typed_config(launch.config).health, on_alarm);
    DryRunStep dry_run;
    const double began = steady_seconds();
    if (const std::optional<Report> loaded = ranks.start(std::move(launch), devices)) {
        dry_run.load_seconds = steady_seconds() - began;
        dry_run.trained_parameters = loaded->details.value().weights.trained_parameters;
        dry_run.report.warnings = loaded->warnings;
    }
    if (std::optional<Report> stepped = ranks.execute({RankCommand::Action::Train, 1})) {
        stepped->warnings.insert(stepped->warnings.begin(), dry_run.report.warnings.begin(),
                                 dry_run.report.warnings.end());
        dry_run.report = std::move(*stepped);
        if (dry_run.report.reward_error.empty())
            dry_run.step_seconds = steady_seconds() - began - dry_run.load_seconds.value();
    }
    for (const RankObservation& observed : ranks.observations())
        dry_run.peak_memory_bytes.push_back(observed.heartbeat.peak_memory_bytes);
    ranks.end();
    dry_run.failure = ranks.failure();
    if (!dry_run.report.reward_error.empty()) dry_run.failure = {std::nullopt, dry_run.report.reward_error};
    return dry_run;
}

Projection project_run(const RunPlan& plan, const DryRunStep& dry_run) {
    const Config config = typed_config(plan.config);
    const int64_t saved_bytes = kSavedBytesPerParameter * dry_run.trained_parameters;
    Projection projection{.saves = steps_due(config.steps, config.checkpoint_every),
                          .save_seconds = static_cast<double>(saved_bytes) / kAssumedSaveRate};
    projection.notes.push_back(
        fmt::format("The projection assumes that every step takes as long as this one, which includes "
                    "warming up, and that "
                    "a checkpoint's {} are written at {} per second.",
                    format_bytes(saved_bytes), format_bytes(kAssumedSaveRate)));
    if (config.evaluates()) project_evaluation(plan, config, dry_run, projection);
    if (std::string why = why_steps_may_grow(config, dry_run); !why.empty())
        projection.notes.push_back(std::move(why));
    projection.seconds = dry_run.load_seconds.value() + config.steps * dry_run.step_seconds.value() +
                         projection.evaluations * projection.evaluation_seconds +
                         projection.saves * projection.save_seconds;
    return projection;
}

}  // namespace reins
