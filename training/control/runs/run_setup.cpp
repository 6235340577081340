#include "control/runs/run_setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "assets/checkpoints/checkpoint.h"
#include "assets/datasets/dataset.h"
#include "base/files/permissions.h"
#include "base/process/signals.h"
#include "base/text/utf8.h"
#include "control/records/record_log.h"
#include "control/runs/excluded_rows.h"
#include "control/runs/reward_sources.h"
#include "control/runs/rollback.h"
#include "control/runs/run_changes.h"
#include "control/runs/trust.h"
#include "schema/config/config_file.h"
#include "schema/config/migration.h"
#include "schema/hosts/python_sources.h"
#include "schema/records/event_notes.h"
#include "schema/run/lock_holder.h"
#include "schema/run/run_summary.h"

namespace reins {
namespace {

fs::path make_numbered_folder(std::string name) {
    const size_t longest = floor_character_boundary(name, std::min<size_t>(64, name.size()));
    const auto is_plain = [](unsigned char c) {
        return c >= 0x80 || std::isalnum(c) != 0 || c == '-' || c == '_';
    };
    std::ranges::replace_if(name, std::not_fn(is_plain), '_');
    fs::create_directories(runs_folder());
    for (int number = 1;; ++number) {
        fs::path folder = runs_folder() / fmt::format("{}-{}", name.substr(0, longest), number);
        if (!fs::exists(fs::symlink_status(folder)) && fs::create_directory(folder)) return folder;
    }
}

// A name with a sweep's values, which a fork or a copy inherits, is unreadable as a folder's name.
void keep_swept_name(const RunFolder& numbered, const std::string& name) {
    if (name.find('=') == std::string::npos) return;
    const std::string folder = numbered.root().filename().string();
    const std::string number = folder.substr(folder.rfind('-') + 1);
    write_label(numbered, {.title = number == "1" ? name : fmt::format("{} #{}", name, number)});
}

std::vector<fs::path> own_files(const RunFolder& run) {
    return {run.config(),
            run.manifest(),
            run.status(),
            run.checkpoints(),
            run.stream(Stream::Metrics),
            run.stream(Stream::Samples),
            run.stream(Stream::Events)};
}

Json new_manifest() {
    return {{"format", kRunFormat},
            {"created", seconds_since_1970()},
            {"versions", {{"reins", REINS_VERSION}}},
            {"parent", nullptr}};
}

// No checkpoint can be used without these files, so they are flushed too.
void write_durably(const fs::path& file, const Json& content) {
    write_file_atomically(file, to_pretty(content));
    sync_to_disk(file);
}

// Files whose content the run folder will hold.
std::vector<fs::path> copied_files(const RunPlan& plan) {
    std::vector<Config> configs = {typed_config(plan.config)};
    std::ranges::copy(std::vector(configs.front().eval_sets), std::back_inserter(configs));
    std::vector<fs::path> files(plan.inlined_files.begin(), plan.inlined_files.end());
    const PolicyConfig& policy = configs.front().policy;
    for (const std::string& model : {policy.model, policy.adapter.value_or("")}) {
        if (model.starts_with('/')) files.emplace_back(model);
    }
    for (const Config& config : configs) {
        for (const DataSource& source : {config.data.train, config.data.eval.value_or(DataSource())}) {
            for (const Shard& shard : shards_of(source)) {
                if (!is_hub_address(shard.name)) files.push_back(shard.path);
            }
        }
    }
    for (const auto& source : python_files(plan.config))
        std::ranges::copy(python_sources(source.second).own, std::back_inserter(files));
    return files;
}

void write_settings(const RunFolder& run, RunPlan& plan, Json manifest) {
    restrict_like(run.access_path(), copied_files(plan));
    for (std::string& change : keep_reward_sources(run, plan.config, manifest)) {
        plan.problems.push_back({"rewards", std::move(change),
                                 "Rewards before and after this step may not be comparable.",
                                 Problem::Level::Warning});
    }
    manifest["models"] = plan.models;
    manifest["data"] = plan.data;
    write_durably(run.config(), plan.config);
    write_durably(run.manifest(), manifest);
    fs::create_directories(run.logs());
    fs::create_directories(run.checkpoints());
    remember_run(run);
    trust_run(run, plan.config, true);
}

// Creates and locks the folder, and calls `fill` to write the run.
PreparedRun in_new_folder(const std::optional<fs::path>& folder, RunPlan plan,
                          const std::function<void(PreparedRun&)>& fill) {
    hold_stop_signals();
    try {
        const RunFolder named(folder ? *folder : make_numbered_folder(plan.config.at("name")));
        fs::create_directories(named.root());
        const RunFolder run = named.anchored();
        PreparedRun prepared{run, run.try_lock(), std::move(plan)};
        if (!prepared.lock)
            throw InputError("--out", run.root().string() + " already holds a run.",
                             "Choose another folder.");
        if (const auto problem = new_run_folder_problem(run.root())) throw InputError({*problem});
        try {
            fill(prepared);
            if (!folder) keep_swept_name(run, prepared.plan.config.at("name"));
        } catch (const std::exception&) {
            // None of these existed before, and any of them would block another attempt.
            std::error_code ignored;
            for (const fs::path& own : own_files(run)) fs::remove_all(own, ignored);
            throw;
        }
        return prepared;
    } catch (const std::system_error& error) {
        throw InputError("--out",
                         fmt::format("Cannot write a run in {}: {}.", folder.value_or(runs_folder()).string(),
                                     error.code().message()),
                         "Use a folder that you can write to, on a disk with free space.");
    }
}

void allow_new_seed(std::vector<Problem>& problems) {
    std::erase_if(problems, [](const Problem& problem) { return problem.key == "seed"; });
}

}  // namespace

std::optional<Problem> new_run_folder_problem(const fs::path& folder) {
    const RunFolder run(folder);
    if (const std::string path = run.root(); Json::parse(to_line(path)) != path) {
        return Problem{"--out", "The folder's path is not UTF-8, so it cannot be recorded.",
                       "Choose another name."};
    }
    if (run.holds_run()) {
        return Problem{"--out", fmt::format("{} already holds a run.", run.root().string()),
                       "Choose another folder, or continue that run with `reins resume`."};
    }
    if (fs::exists(folder) && !fs::is_directory(folder)) {
        return Problem{"--out", fmt::format("{} is a file.", folder.string()), "Use a new or empty folder."};
    }
    for (const fs::path& own : own_files(run)) {
        if (!fs::exists(own)) continue;
        return Problem{"--out", fmt::format("The run would overwrite {}.", own.string()),
                       "Use a new or empty folder."};
    }
    return std::nullopt;
}

PreparedRun create_run(const std::optional<fs::path>& folder, RunPlan plan) {
    return in_new_folder(folder, std::move(plan), [](PreparedRun& prepared) {
        write_settings(prepared.run, prepared.plan, new_manifest());
    });
}

PreparedRun fork_run(const RunFolder& parent, const Checkpoint& checkpoint,
                     const std::optional<fs::path>& folder, RunPlan plan,
                     const std::vector<std::string>& assigned) {
    const int step = checkpoint.step();
    RunChanges changes = find_changes(checkpoint.manifest(), step, plan, assigned);
    allow_new_seed(changes.problems);
    if (!changes.problems.empty()) throw InputError(changes.problems);
    if (plan.config.at("steps") == step) {
        plan.problems.push_back({"steps", fmt::format("The fork has already completed its {} steps.", step),
                                 "Resume it with a larger number to train it.", Problem::Level::Warning});
    }

    record_renumbering(plan.data, checkpoint.manifest(), step);
    Json manifest = new_manifest();
    manifest["parent"] = {{"run", parent.root().string()}, {"step", step}, {"began", creation_time(parent)}};
    manifest["reward_sources"] = reward_sources_of(parent, checkpoint.manifest());
    return in_new_folder(folder, std::move(plan), [&](PreparedRun& prepared) {
        restrict_like(prepared.run.access_path(), {parent.root()});
        copy_records(parent, step, checkpoint.record_bytes(), prepared.run);
        checkpoint.copy_to(prepared.run);
        copy_reward_sources(parent, prepared.run);
        // Last, since these make the folder a run.
        write_settings(prepared.run, prepared.plan, manifest);
        // The copied checkpoint still names the parent's rewards.
        if (untrusted_parts(parent, checkpoint.config()).empty())
            trust_run(prepared.run, checkpoint.config());
        prepared.checkpoint_step = step;
        prepared.notes = changes.notes;
        prepared.notes.insert(prepared.notes.begin(), fork_note(step, parent.root().string()));
    });
}

Descriptor lock_for_resume(const RunFolder& run, std::vector<Problem>& warnings) {
    // A supervisor that has just ended, or a rank that records its death, holds the lock a moment longer.
    const auto take_lock = [&] {
        if (Descriptor lock = run.try_lock(std::chrono::seconds(3))) return lock;
        throw InputError("", run.root().string() + " is in use by another process.", "See `reins status`.");
    };
    {
        const Descriptor lock = take_lock();
        remove_incomplete_checkpoints(run);
        set_aside_incomplete_event(run, warnings);
    }
    run.record_lost_supervisor();  // it takes the lock itself
    Descriptor lock = take_lock();
    remove_command_files(run);  // meant for the last supervisor
    mark_as_reopening(lock);
    return lock;
}

std::time_t creation_time(const RunFolder& run) {
    const Json manifest = read_json_file(run.manifest());
    const Json* inherited = find_value(manifest, "parent.began");
    return (inherited != nullptr ? *inherited : manifest.at("created")).get<std::time_t>();
}

PlannedModels pinned_models(const RunFolder& run) {
    return read_json_file(run.manifest()).at("models").get<PlannedModels>();
}

PreparedRun reopen_run(const RunFolder& run, Descriptor lock, RunPlan plan,
                       const std::vector<std::string>& assigned) {
    Json manifest = read_json_file(run.manifest());
    const ResumePoint point = find_resume_point(run);
    const std::optional<int> step = point.step();

    // Against the checkpoint's own settings, since config.json may have been edited.
    Json before = manifest;
    before["config"] = point.checkpoint ? point.checkpoint->config() : read_run_config(run);
    RunChanges changes = find_changes(before, step.value_or(0), plan, assigned);
    // A fork's first checkpoint has its parent's seed.
    if (const Json* forked_at = find_value(manifest, "parent.step");
        forked_at != nullptr && step && *forked_at == *step)
        allow_new_seed(changes.problems);
    if (!changes.problems.empty()) throw InputError(changes.problems);

    changes.notes.insert(changes.notes.begin(),
                         step ? fmt::format("Resuming from the checkpoint of step {}.", *step)
                              : "There is no checkpoint, so the run starts again from its beginning.");
    if (point.checkpoint) manifest["reward_sources"] = reward_sources_of(run, point.checkpoint->manifest());
    record_renumbering(plan.data, before, step.value_or(0));
    hold_stop_signals();
    roll_back(run, point, changes.notes, plan.problems);
    write_settings(run, plan, manifest);
    return {run, std::move(lock), std::move(plan), step, changes.notes};
}

void store_config(const RunFolder& run, const Json& config) {
    write_durably(run.config(), config);
}

void record_libraries(const RunFolder& run, const LaunchDetails& details) {
    Json manifest = read_json_file(run.manifest());
    manifest["versions"]["libtorch"] = details.libtorch_version;
    manifest["versions"]["nccl"] = details.nccl_version;
    manifest["kernels"] = details.kernels;
    write_durably(run.manifest(), manifest);
}

}  // namespace reins
