// `reins dry-run`: runs one real step to measure its time and memory, and saves nothing.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "base/counting.h"
#include "cli/commands.h"
#include "cli/commands/start.h"
#include "cli/fetch.h"
#include "cli/terminal.h"
#include "control/preflight/preflight.h"
#include "control/queue/occupancy.h"
#include "control/queue/parents.h"
#include "control/ranks/dry_run.h"
#include "schema/config/sweep_file.h"
#include "schema/ranks/launcher.h"
#include "schema/replies/dry_run_reply.h"

namespace reins {
namespace {

struct DryRun {
    RunPlan plan;
    int64_t estimated_bytes = 0;
    DryRunStep step_result;
    std::optional<Projection> projection;
};

std::string precise_duration(double seconds) {
    return seconds < 10 ? fmt::format("{:.2f} s", seconds) : format_duration(seconds);
}

void execute_dry_run(const ConfigSource& source, DryRun& run) {
    if (const std::optional<RankInfo> rank_info = launcher_rank_info()) {
        throw InputError("",
                         fmt::format("Under {}, each process would train on its own.", rank_info->launcher),
                         "Run it once, on one machine, with no launcher.");
    }
    const Json document = source.load_to_run();
    refuse_sweep(document);
    std::vector<Problem> warnings;
    Preflight checked = preflight(with_finished_parents(document, warnings), {},
                                  {.runs_code = true, .on_download = download_bar()});
    checked.plan.problems.insert(checked.plan.problems.end(), warnings.begin(), warnings.end());
    run.estimated_bytes = checked.memory_per_rank();
    run.plan = require_valid_plan(checked.plan);
    const RunPlan& plan = run.plan;
    for (const Problem& problem : plan.problems) std::cerr << describe_with_level(problem) << '\n';

    Launch launch = launch_of(plan);
    for (const auto& [key, model] : plan.models)
        launch.model_folders[key] = fetch_with_progress(model_setting(key), model);
    std::cerr << fmt::format("Trying one step on {}.\n", counted(std::ssize(plan.devices), "rank"));
    const std::vector<DeviceUse> others = devices_in_use(known_runs());
    run.step_result = try_first_step(std::move(launch), plan.devices, [](const Diagnosis& alarm) {
        std::cerr << "diagnosis: " << format_diagnosis(alarm) << '\n';
    });
    for (const std::string& warning : run.step_result.report.warnings)
        std::cerr << "warning: " << warning << '\n';
    if (run.step_result.failure) return;
    run.projection = project_run(plan, run.step_result);
    if (!others.empty()) {
        run.projection->notes.push_back(fmt::format(
            "The run {} is live on this machine, and may have slowed this step.", others.front().run));
    }
}

DryRunReply dry_run_reply(const DryRun& run) {
    const DryRunStep& step_result = run.step_result;
    const auto measured = [](int64_t bytes) { return bytes > 0 ? std::optional(bytes) : std::nullopt; };
    DryRunReply reply{.ok = !step_result.failure,
                      .load_seconds = step_result.load_seconds,
                      .step_seconds = step_result.step_seconds,
                      .estimated_bytes = measured(run.estimated_bytes),
                      .metrics = step_result.report.metrics,
                      .warnings = step_result.report.warnings};
    if (step_result.failure) reply.error = step_result.failure->text;
    for (const int64_t bytes : step_result.peak_memory_bytes) {
        const auto rank = static_cast<int>(reply.ranks.size());
        reply.ranks.push_back({rank, run.plan.devices.at(rank), measured(bytes)});
        reply.peak_memory_bytes = std::max(reply.peak_memory_bytes, measured(bytes));
    }
    if (const std::optional<Projection>& projection = run.projection) {
        reply.projected_seconds = projection->seconds;
        reply.projection = {run.plan.config.at("steps").get<int>(), projection->evaluations,
                            projection->evaluation_seconds, projection->saves, projection->save_seconds};
        reply.notes = projection->notes;
    }
    return reply;
}

void print_dry_run(const DryRun& run) {
    const DryRunStep& step_result = run.step_result;
    const Projection& projection = run.projection.value();
    std::cout << fmt::format("Loading took {}, and the step {}.\n",
                             precise_duration(step_result.load_seconds.value()),
                             precise_duration(step_result.step_seconds.value()));
    for (size_t rank = 0; rank < step_result.peak_memory_bytes.size(); ++rank) {
        std::cout << fmt::format("Rank {} ({}) peaked at {}; the estimate is {}.\n", rank,
                                 run.plan.devices[rank], format_bytes(step_result.peak_memory_bytes[rank]),
                                 format_bytes(run.estimated_bytes));
    }
    const std::string evaluations =
        projection.evaluations == 0 ? ""
                                    : fmt::format(", {} of {}", counted(projection.evaluations, "evaluation"),
                                                  precise_duration(projection.evaluation_seconds));
    std::cout << fmt::format("The run would take about {}: {}{} and {} of {}.\n",
                             format_duration(projection.seconds),
                             counted(run.plan.config.at("steps"), "step"), evaluations,
                             counted(projection.saves, "save"), precise_duration(projection.save_seconds));
    for (const std::string& note : projection.notes) std::cout << note << '\n';
}

}  // namespace

int dry_run_command(const ConfigSource& source, bool as_json) {
    DryRun run;
    try {
        execute_dry_run(source, run);
    } catch (const std::exception& error) {
        run.step_result.failure = {std::nullopt, error.what()};
        if (as_json) std::cout << to_line(dry_run_reply(run));
        throw;
    }
    if (as_json) std::cout << to_line(dry_run_reply(run));
    if (const auto& failure = run.step_result.failure) {
        std::cerr << "error: " << format_diagnosis(*failure) << '\n';
        return run.step_result.failure->exit_status();
    }
    if (!as_json) print_dry_run(run);
    return 0;
}

}  // namespace reins
