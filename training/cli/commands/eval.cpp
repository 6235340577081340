// `reins eval`: prints a checkpoint's eval metrics, and with --save keeps them with the checkpoint.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/checkpoint_list.h"
#include "assets/checkpoints/retention.h"
#include "cli/commands.h"
#include "cli/fetch.h"
#include "cli/stored_config.h"
#include "cli/terminal.h"
#include "control/preflight/preflight.h"
#include "control/ranks/checkpoint_eval.h"
#include "control/runs/reward_sources.h"
#include "control/runs/run_changes.h"
#include "control/runs/run_setup.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/ranks/launcher.h"
#include "schema/run/weight_changes.h"

namespace reins {
namespace {

// Returns whether any has changed.
bool report_changed_sources(const Json& sources, RunPlan& plan) {
    const size_t earlier_problems = plan.problems.size();
    for (const auto& [name, file] : python_files(plan.config)) {
        if (!sources.contains(name)) continue;
        const Json& source = sources[name];
        const std::string changed = changed_file(source, describe_source(file));
        if (changed.empty()) continue;
        plan.problems.push_back({"", changed_source_note(name, changed),
                                 fmt::format("The run has its own copy as {}.", source.value("copy", "")),
                                 Problem::Level::Warning});
    }
    return plan.problems.size() > earlier_problems;
}

// A saved result is ranked with the run's own, so it must be measured the same way.
void require_comparable(const std::vector<std::string>& assignments) {
    for (const std::string& assignment : assignments) {
        const std::string key = assignment.substr(0, assignment.find('='));
        if (key.starts_with("devices.") || key == "batch.micro" || key == "generation.cache_tokens") continue;
        throw InputError("--save",
                         fmt::format("With another {}, the result is not comparable with the run's.", key),
                         "Remove --save, or change only the settings under devices.");
    }
}

RunPlan plan_evaluation(const RunFolder& run, const Checkpoint& checkpoint, const ConfigSource& changes) {
    Json document = with_weights_at(checkpoint.config(), weight_changes(run), checkpoint.step());
    std::vector<std::string> assigned;
    for (const std::string& assignment : changes.assignments) {
        apply_assignment(document, assignment);
        assigned.push_back(assignment.substr(0, assignment.find('=')));
    }
    // An explicit eval set replaces the rows that data.holdout split off.
    if (const Json* rows = find_value(document, "data.eval");
        rows != nullptr && !rows->is_null() && find_value(document, "data.holdout") != nullptr)
        set_value(document, "data.holdout", 0.0);

    const Json manifest = checkpoint.manifest();
    const Json sources = reward_sources_of(run, manifest);
    std::vector<Problem> warnings;
    document = runnable_config(run, sources, checkpoint.config(), document, changes.trusts, warnings);
    RunPlan plan = preflight(document, manifest.at("models").get<PlannedModels>(), {.runs_code = true}).plan;
    plan.problems.insert(plan.problems.end(), warnings.begin(), warnings.end());
    if (has_errors(plan.problems)) throw InputError(plan.problems);
    const Config config = typed_config(plan.config);
    if (!config.evaluates()) {
        throw InputError("data.eval", "The run has no eval data.", "Add some with --set data.eval=FILE.");
    }
    std::vector<Problem> refused = find_changes(manifest, checkpoint.step(), plan, assigned).problems;
    // These settings matter only when they decide which rows go to the eval set.
    std::erase_if(refused, [&](const Problem& problem) {
        return config.data.holdout == 0 &&
               (problem.key == "seed" || problem.key == "data.train" || problem.key == "data.holdout");
    });
    if (!refused.empty()) throw InputError(refused);
    return plan;
}

}  // namespace

int eval_command(const std::string& name, const std::optional<std::string>& step, const ConfigSource& changes,
                 bool save) {
    if (save) require_comparable(changes.assignments);
    if (const std::optional<RankInfo> rank_info = launcher_rank_info(); rank_info && rank_info->ranks > 1) {
        throw InputError(
            "", fmt::format("Under {}, each process would evaluate on its own.", rank_info->launcher),
            "Run it once, on one machine, with --set devices.ranks=auto.");
    }
    const RunFolder run = RunFolder::open(name);
    const int chosen = resolve_checkpoint_step(run, step);
    const Descriptor checkpoint_lock = lock_checkpoint(run, chosen);
    const Checkpoint checkpoint = open_verified_checkpoint(run, chosen);
    RunPlan plan = plan_evaluation(run, checkpoint, changes);
    const bool rewards_changed = report_changed_sources(reward_sources_of(run, checkpoint.manifest()), plan);
    for (const Problem& problem : plan.problems) std::cerr << describe_with_level(problem) << '\n';

    Launch launch = launch_of(plan);
    launch.checkpoint = checkpoint.folder();
    launch.created = creation_time(run);
    for (const auto& [key, model] : plan.models)
        launch.model_folders[key] = fetch_with_progress(model_setting(key), model);
    std::cerr << fmt::format("Evaluating step {} on {} rank{}.\n", chosen, plan.devices.size(),
                             plan.devices.size() == 1 ? "" : "s");
    const Evaluation evaluation = evaluate_checkpoint(
        std::move(launch), plan.devices, chosen,
        [](const Diagnosis& alarm) { std::cerr << "diagnosis: " << format_diagnosis(alarm) << '\n'; });
    if (const auto& failure = evaluation.failure) {
        std::cerr << "error: " << format_diagnosis(*failure) << '\n';
        return failure->exit_status();
    }
    for (const std::string& warning : evaluation.report.warnings) std::cerr << "warning: " << warning << '\n';
    StepMetrics metrics = metrics_of_step(chosen);
    metrics.update(evaluation.report.metrics);
    std::cout << metrics_line(metrics);
    if (!save) return 0;
    SavedEvaluation saved{.time = seconds_since_1970(), .rewards_changed = rewards_changed};
    for (const StepMetrics::Entry& entry : metrics.entries()) {
        if (entry.name != "step") saved.metrics.emplace_back(entry.name, entry.value);
    }
    save_evaluation(run, chosen, saved);
    return 0;
}

}  // namespace reins
