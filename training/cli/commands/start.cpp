// `reins train`, `resume` and `fork`: from a configuration to a supervised run.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "base/process/pipes.h"
#include "base/process/process.h"
#include "base/process/subprocess.h"
#include "cli/commands.h"
#include "cli/commands/start.h"
#include "cli/control.h"
#include "cli/fetch.h"
#include "cli/stored_config.h"
#include "cli/terminal.h"
#include "control/nodes/node_group.h"
#include "control/nodes/requeue.h"
#include "control/preflight/machine.h"
#include "control/preflight/preflight.h"
#include "control/queue/occupancy.h"
#include "control/queue/parents.h"
#include "control/queue/run_checks.h"
#include "control/records/full_disk.h"
#include "control/runs/excluded_rows.h"
#include "control/runs/reward_sources.h"
#include "control/supervisor/supervisor.h"
#include "schema/config/config_file.h"
#include "schema/config/sweep_file.h"
#include "schema/replies/fork_reply.h"
#include "schema/run/lock_holder.h"
#include "schema/run/watched_run.h"

namespace reins {
namespace {

int supervise(PreparedRun prepared, NodeGroup* nodes, const std::function<void()>& on_ready) {
    Terminal terminal;
    const auto on_event = [&](const Json& event) {
        const bool labelled =
            event["type"] == "warning" || event["type"] == "diagnosis" || event["type"] == "alert";
        terminal.print_line((labelled ? event["type"].get<std::string>() + ": " : "") +
                            event["text"].get<std::string>() +
                            format_stack_and_log(event.value("stack", ""), event.value("log", "")));
    };
    Supervisor supervisor(std::move(prepared),
                          {[&](const Status& status) { terminal.show(status); }, on_event}, nodes);
    on_ready();
    return supervisor.run();
}

int start(PreparedRun prepared, bool detach, NodeGroup* nodes) {
    record_visible_gpus(prepared.run, prepared.plan);
    if (nodes == nullptr) claim_for_slurm_job(prepared.run);
    if (detach) return supervise_detached(std::move(prepared));
    std::cout << prepared.run.root().string() << std::endl;
    return supervise(std::move(prepared), nodes, [] {});
}

Placement place_own_rank(const Json& resolved) {
    const Config config = typed_config(resolved);
    std::vector<Problem> problems;
    const Layout layout = plan_layout(config, probe_machine(config.devices.type != "cpu"), problems);
    if (has_errors(problems)) throw InputError(problems);
    return {layout.devices.front(), layout.threads, layout.gpu_uuid};
}

// Under a launcher only rank 0 calls `lead`. The other ranks relay to it, and all exit with its status.
int run_as_one_job(const std::optional<fs::path>& folder, bool detach,
                   const std::function<int(NodeGroup*)>& lead) {
    const std::optional<RankInfo> rank_info = launcher_rank_info();
    if (!rank_info) return lead(nullptr);
    if (detach) {
        throw InputError("--detach", fmt::format("{} would treat the job as ended.", rank_info->launcher),
                         "Remove --detach.");
    }
    if (!folder) {
        throw InputError(
            "--out",
            fmt::format("Under {}, the ranks find each other through the run's folder.", rank_info->launcher),
            "Pass a folder that all nodes share.");
    }
    const RunFolder run(*folder);
    if (rank_info->rank > 0) return run_relay(run, *rank_info, place_own_rank);
    NodeGroup nodes(run, *rank_info, place_own_rank);
    std::string cause;
    const int status = exit_status_of([&] {
        try {
            return lead(&nodes);
        } catch (const std::exception& error) {
            cause = with_real_paths(error.what());
            throw;
        }
    });
    if (status != 0 && cause.empty()) cause = nodes.run().read_status().diagnosis.value_or(Diagnosis()).text;
    nodes.shut_down(status, cause);
    return status;
}

// A launcher's ranks have already joined through the folder, and keep using it even if it is renamed.
std::optional<fs::path> folder_of_job(const std::optional<fs::path>& out, const NodeGroup* nodes) {
    return nodes != nullptr ? std::optional(nodes->run().access_path()) : out;
}

// A launcher's restart and Slurm's requeue run the same command again.
std::optional<RunFolder> run_started_before(const std::optional<std::string>& out, const NodeGroup* nodes) {
    if (nodes == nullptr) return requeued_run(out);
    return nodes->repeats_start() ? std::optional(RunFolder::open(out.value())) : std::nullopt;
}

std::vector<std::string> assigned_keys(const std::vector<std::string>& assignments) {
    std::vector<std::string> keys(assignments.size());
    std::ranges::transform(assignments, keys.begin(),
                           [](const std::string& text) { return text.substr(0, text.find('=')); });
    return keys;
}

// A run with one update per step keeps one update when its batch size changes. An algorithm that
// limits its mini-batch size keeps that size.
Json with_changes(Json stored, const std::vector<std::string>& assignments) {
    const ResolvedConfig resolved = resolve_config(stored);
    if (const Config config = typed_config(resolved.document); !has_errors(resolved.problems) &&
                                                               !config.algorithm.spec().max_auto_mini_batch &&
                                                               config.batch.mini == config.trained_samples())
        set_value(stored, "batch.mini", "auto");
    for (const std::string& assignment : assignments) apply_assignment(stored, assignment);
    return stored;
}

PreparedRun prepare_resume(const RunFolder& run, const Json& document,
                           const std::vector<std::string>& assignments, std::vector<Problem> warnings) {
    try {
        Descriptor lock = lock_for_resume(run, warnings);
        RunPlan plan = require_valid_plan(preflight(document, pinned_models(run), {.runs_code = true}).plan);
        plan.problems.insert(plan.problems.end(), warnings.begin(), warnings.end());
        return reopen_run(run, std::move(lock), std::move(plan), assigned_keys(assignments));
    } catch (const InputError& error) {
        warnings.insert(warnings.end(), error.problems().begin(), error.problems().end());
        throw InputError(warnings);
    } catch (const std::system_error& error) {
        throw std::runtime_error(with_disk_advice(error.what()));
    }
}

int step_to_fork_from(const RunFolder& parent, const ForkFlags& flags) {
    if (!flags.before) return resolve_checkpoint_step(parent, flags.step);
    refuse_if_watched(parent);
    const std::vector<int> saved = checkpoint_steps(parent);
    const auto later = std::ranges::lower_bound(saved, *flags.before);
    if (later != saved.begin()) return *std::prev(later);
    const std::string alternative =
        !saved.empty()
            ? fmt::format("Its first checkpoint is at step {}, so fork from a later step, or start",
                          saved.front())
        : has_ended(parent.read_status().state) ? "Start"
                                                : "Save one now and fork from that, or start";
    throw InputError("",
                     saved.empty() ? "The run has no checkpoint."
                                   : fmt::format("The run has no checkpoint before step {}.", *flags.before),
                     alternative + " a new run with its settings.");
}

Json settings_of_fork(const RunFolder& parent, const Checkpoint& checkpoint,
                      const std::vector<std::string>& assignments, const std::vector<int64_t>& without) {
    Json document = checkpoint.config();
    const Json now = read_json_file(parent.config());
    // The parent had finished at this checkpoint, and may have been extended since.
    if (document.at("steps") == checkpoint.step() && now.value("steps", Json()) > checkpoint.step())
        document["steps"] = now.at("steps");
    inherit_excluded_rows(document, now);
    document = with_changes(document, assignments);
    add_excluded_rows(document, parent, without);
    return document;
}

PreparedRun prepare_fork(const RunFolder& parent, int step, const std::optional<fs::path>& out,
                         const ConfigSource& changes, const std::vector<int64_t>& without) {
    const std::vector<std::string>& assignments = changes.assignments;
    const Descriptor checkpoint_lock = lock_checkpoint(parent, step);
    const Checkpoint checkpoint = open_verified_checkpoint(parent, step);
    const Json manifest = checkpoint.manifest();
    std::vector<Problem> warnings;
    const Json document =
        runnable_config(parent, reward_sources_of(parent, manifest), checkpoint.config(),
                        settings_of_fork(parent, checkpoint, assignments, without), changes.trusts, warnings);
    RunPlan plan = preflight(document, manifest.at("models").get<PlannedModels>(), {.runs_code = true}).plan;
    plan.problems.insert(plan.problems.end(), warnings.begin(), warnings.end());
    if (const auto obstacle = out ? new_run_folder_problem(*out) : std::nullopt)
        plan.problems.push_back(*obstacle);
    return fork_run(parent, checkpoint, out, require_valid_plan(std::move(plan)), assigned_keys(assignments));
}

int print_fork_plan(const RunFolder& parent, int step, const std::vector<std::string>& assignments,
                    const std::vector<int64_t>& without) {
    const Descriptor checkpoint_lock = lock_checkpoint(parent, step);
    const Checkpoint checkpoint(checkpoint_folder(parent, step));
    std::cout << to_line(ForkPlanReply{step, checkpoint_steps(parent),
                                       settings_of_fork(parent, checkpoint, assignments, without),
                                       rows_fingerprint(parent)});
    return 0;
}

int resume_live(const RunFolder& run, const Status& status, const std::vector<std::string>& assignments) {
    if (status.pid == 0)
        throw InputError("", run.root().string() + " is in use by another process.", "See `reins status`.");
    if (!assignments.empty()) {
        throw InputError(
            "--set", "The settings of a live run cannot change this way.",
            "Run `reins stop` first, and then resume. `reins set` changes the learning rate or the "
            "KL coefficient at once.");
    }
    if (status.state != RunState::Paused && status.pending != "pause") {
        throw InputError(
            "", fmt::format("The run is {} already, as process {}.", to_string(status.state), status.pid),
            "See `reins status`.");
    }
    command_run(run, "resume",
                [](const Status& now) { return now.state != RunState::Paused || now.pending == "stop"; });
    std::cerr << "The run has resumed.\n";
    return 0;
}

bool is_damaged(const RunFolder& run, int step) {
    try {
        if (fs::exists(checkpoint_folder(run, step))) open_verified_checkpoint(run, step);
        return false;
    } catch (const DamagedCheckpoint&) {
        return true;
    }
}

int resume(const RunFolder& run, const ConfigSource& changes, bool detach, NodeGroup* nodes) {
    const std::vector<std::string>& assignments = changes.assignments;
    const Status status = run.read_status();
    // A rank holds the lock while it records its supervisor's death, so the run briefly appears live.
    const bool is_orphaned =
        status.pid != 0 && is_supervised_here(run) && process_state(status.pid) == ProcessState::Gone;
    if (!has_ended(status.state) && !is_orphaned) return resume_live(run, status, assignments);

    const Json stored = load_config(run.config());
    Json document = with_changes(stored, assignments);
    if (status.state == RunState::Finished && assignments.empty() &&
        document.value("steps", Json()) == status.step && !is_damaged(run, status.step)) {
        std::cerr << fmt::format(
            "The run has finished its {0} steps. To train further, add --set steps=N, with N above {0}.\n",
            status.step);
        return 0;
    }
    std::vector<Problem> warnings;
    document = runnable_config(run, reward_sources_of(run), stored, document, changes.trusts, warnings);
    return start(prepare_resume(run.anchored(), document, assignments, std::move(warnings)), detach, nodes);
}

PreflightOptions options_for_start(const std::optional<fs::path>& folder) {
    return {.folder = folder.value_or(runs_folder()), .runs_code = true, .on_download = download_bar()};
}

PreparedRun prepare_new_run(const Json& document, const std::optional<fs::path>& out,
                            const NodeGroup* nodes) {
    std::vector<Problem> warnings;
    RunPlan plan = preflight(with_finished_parents(document, warnings), {}, options_for_start(out)).plan;
    plan.problems.insert(plan.problems.end(), warnings.begin(), warnings.end());
    const std::optional<fs::path> folder = folder_of_job(out, nodes);
    if (const auto obstacle = folder ? new_run_folder_problem(*folder) : std::nullopt)
        plan.problems.push_back(*obstacle);
    return create_run(folder, require_valid_plan(std::move(plan)));
}

// Trains `stage` here and now, and makes its run the model of `document`. If the stage fails or is stopped,
// returns the exit status instead.
std::optional<int> train_first_stage(const Json& stage, Json& document, const std::optional<fs::path>& out) {
    // A mistake in the second stage should not cost the first.
    std::vector<Problem> problems = check_runs({{.config = document}}, options_for_start(out)).problems;
    if (const auto obstacle = out ? new_run_folder_problem(*out) : std::nullopt)
        problems.push_back(*obstacle);
    require_valid_plan({.problems = problems});

    const std::string name = stage.at("name");
    std::optional<fs::path> beside;
    if (out) beside = (fs::absolute(*out) / "").lexically_normal().parent_path().string() + "-" + name;
    PreparedRun prepared = prepare_new_run(stage, beside, nullptr);
    const RunFolder run = prepared.run;
    std::cerr << fmt::format("Training the first stage, {}, in {}.\n", name, run.root().string());
    record_visible_gpus(run, prepared.plan);
    const int status = supervise(std::move(prepared), nullptr, [] {});
    if (run.read_status().state != RunState::Finished) {
        std::cerr << fmt::format(
            "The first stage did not finish. Resume it, and then train with --set policy.model={}.\n",
            run.root().string());
        return std::max(status, 1);
    }
    set_value(document, "policy.model", run.root().string());
    return std::nullopt;
}

}  // namespace

RunPlan require_valid_plan(RunPlan plan) {
    if (has_errors(plan.problems)) throw InputError(plan.problems);
    return plan;
}

// The child supervises in its own session, and signals the parent through a pipe once it accepts commands.
int supervise_detached(PreparedRun prepared) {
    const RunFolder run = prepared.run;
    const fs::path log = run.logs() / "supervisor.log";
    Pipe ready = make_pipe();
    for (const Problem& problem : prepared.plan.problems) std::cerr << describe_with_level(problem) << '\n';

    const Descriptor output = open_file(log, O_WRONLY | O_CREAT | O_APPEND);
    if (Subprocess::fork_detached(
            {{STDIN_FILENO, kDevNull}, {STDOUT_FILENO, output.get()}, {STDERR_FILENO, output.get()}})) {
        ::unsetenv("XDG_RUNTIME_DIR");  // that folder is removed at logout
        return supervise(std::move(prepared), nullptr,
                         [&] { write_all(std::exchange(ready.write_end, {}), "+", "the pipe to reins"); });
    }
    ready.write_end = {};
    if (char byte = 0; ::read(ready.read_end.get(), &byte, 1) != 1) {
        throw std::runtime_error("The run did not start. " + last_lines(log, 3));
    }
    std::cout << run.root().string() << '\n';
    return 0;
}

int train_command(const ConfigSource& source, const std::optional<std::string>& out, bool detach) {
    if (out && out->empty())
        throw InputError("--out", "The folder's name is empty.", "Pass a folder, or omit --out.");
    return run_as_one_job(out, detach, [&](NodeGroup* nodes) {
        if (const auto run = run_started_before(out, nodes))
            return resume(*run, {.trusts = true}, detach, nodes);
        Json document = source.load_to_run();
        refuse_sweep(document);
        // A launcher's ranks serve one run, so with them a first stage is refused.
        if (const std::optional<Json> stage = first_stage(document); stage && nodes == nullptr) {
            if (const std::optional<int> failure = train_first_stage(*stage, document, out)) return *failure;
        }
        return start(prepare_new_run(document, out, nodes), detach, nodes);
    });
}

int resume_command(const std::string& name, const ConfigSource& changes, bool detach) {
    const RunFolder run = RunFolder::open(name);
    refuse_if_watched(run);
    return run_as_one_job(run.root(), detach,
                          [&](NodeGroup* nodes) { return resume(run, changes, detach, nodes); });
}

int fork_command(const std::string& name, const ForkFlags& flags, const ConfigSource& changes, bool detach) {
    const std::optional<std::string>& out = flags.out;
    if (out && out->empty())
        throw InputError("--out", "The folder's name is empty.", "Pass a new or empty folder.");
    if (flags.plan_only) {
        const RunFolder parent = RunFolder::open(name);
        return print_fork_plan(parent, step_to_fork_from(parent, flags), changes.assignments, flags.without);
    }
    return run_as_one_job(out, detach, [&](NodeGroup* nodes) {
        if (const auto run = run_started_before(out, nodes))
            return resume(*run, {.trusts = true}, detach, nodes);
        const RunFolder parent = RunFolder::open(name);
        return start(prepare_fork(parent, step_to_fork_from(parent, flags), folder_of_job(out, nodes),
                                  changes, flags.without),
                     detach, nodes);
    });
}

}  // namespace reins
