#include "supervisor/run_setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "checkpoint/checkpoint.h"
#include "contract/config_file.h"
#include "contract/settings.h"
#include "supervisor/record_log.h"
#include "supervisor/reward_sources.h"

namespace reins {
namespace {

fs::path make_numbered_folder(std::string name) {
    size_t longest = 64;
    while (longest < name.size() && (name[longest] & 0xC0) == 0x80) --longest;  // not inside a character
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

void write_settings(const RunFolder& run, RunPlan& plan, Json manifest) {
    for (std::string& change : keep_reward_sources(run, plan.config, manifest)) {
        plan.problems.push_back({"rewards", std::move(change),
                                 "Rewards before and after this step may not compare.",
                                 Problem::Level::Warning});
    }
    manifest["models"] = plan.models;
    manifest["data"] = plan.data;
    write_file_atomically(run.config(), to_pretty(plan.config));
    write_file_atomically(run.manifest(), to_pretty(manifest));
    fs::create_directories(run.logs());
    fs::create_directories(run.checkpoints());
    remember_run(run);
}

// Returns each change in words.
std::vector<std::string> check_changes(const Json& before, const Json& after,
                                       std::vector<Problem>& problems) {
    std::vector<std::string> changes;
    for (const Setting& setting : settings()) {
        const Json* old_value = find_value(before, setting.key);
        const Json* new_value = find_value(after, setting.key);
        if (old_value == nullptr || new_value == nullptr || *old_value == *new_value) continue;
        changes.push_back(
            fmt::format("{} changed from {} to {}.", setting.key, old_value->dump(), new_value->dump()));
        if (setting.is(kFixed)) {
            problems.push_back(
                {setting.key,
                 fmt::format("The run began with {}, and this cannot change.", old_value->dump()),
                 "Resume without changing it, or start a new run."});
        }
    }
    // Resolved again, so that fields which an earlier version lacked are no change.
    if (const Json old_rewards = resolve_config(before).document.at("rewards");
        old_rewards != after.at("rewards")) {
        changes.push_back(
            fmt::format("rewards changed from {} to {}.", old_rewards.dump(), after.at("rewards").dump()));
    }
    return changes;
}

}  // namespace

std::optional<Problem> obstacle_to_new_run(const fs::path& folder) {
    const RunFolder run(folder);
    if (const std::string path = run.root(); Json::parse(to_line(path)) != path) {
        return Problem{"--out", "The folder's path is not UTF-8, so it cannot be recorded.",
                       "Choose another name."};
    }
    if (run.holds_run()) {
        return Problem{"--out", fmt::format("{} already holds a run.", run.root().string()),
                       "Choose another folder, or go on with that run by `reins resume`."};
    }
    if (fs::exists(folder) && !fs::is_directory(folder)) {
        return Problem{"--out", fmt::format("{} is a file.", folder.string()), "Give a new or empty folder."};
    }
    for (const fs::path& own :
         {run.config(), run.manifest(), run.status(), run.checkpoints(), run.stream(Stream::Metrics),
          run.stream(Stream::Samples), run.stream(Stream::Events)}) {
        if (!fs::exists(own)) continue;
        return Problem{"--out", fmt::format("The run would write over {}.", own.string()),
                       "Give a new or empty folder."};
    }
    return std::nullopt;
}

PreparedRun create_run(const std::optional<fs::path>& folder, RunPlan plan) {
    try {
        const RunFolder run(folder ? *folder : make_numbered_folder(plan.config.at("name")));
        fs::create_directories(run.root());
        Descriptor lock = run.try_lock();
        if (!lock)
            throw InputError("--out", run.root().string() + " already holds a run.",
                             "Choose another folder.");
        if (const auto obstacle = obstacle_to_new_run(run.root())) throw InputError({*obstacle});
        write_settings(run, plan,
                       {{"format", kRunFormat},
                        {"created", seconds_since_1970()},
                        {"versions", {{"reins", REINS_VERSION}}},
                        {"parent", nullptr}});
        return {run, std::move(lock), std::move(plan)};
    } catch (const std::system_error& error) {
        throw InputError("--out",
                         fmt::format("Cannot write a run in {}: {}.", folder.value_or(runs_folder()).string(),
                                     error.code().message()),
                         "Give a folder that you can write to.");
    }
}

Descriptor lock_for_resume(const RunFolder& run) {
    // A supervisor that has just ended, or a rank that records its death, holds the lock a moment longer.
    for (int tries = 0; tries < 60 && run.is_locked(); ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    run.record_lost_supervisor();
    Descriptor lock = run.try_lock();
    if (!lock)
        throw InputError("", run.root().string() + " is in use by another process.", "See `reins status`.");
    return lock;
}

std::time_t creation_time(const RunFolder& run) {
    return read_json_file(run.manifest()).at("created").get<std::time_t>();
}

PlannedModels pinned_models(const RunFolder& run) {
    return read_json_file(run.manifest()).at("models").get<PlannedModels>();
}

PreparedRun reopen_run(const RunFolder& run, Descriptor lock, RunPlan plan,
                       const std::vector<std::string>& assigned) {
    const Json manifest = read_json_file(run.manifest());
    std::vector<Problem> problems;
    std::optional<Checkpoint> checkpoint;
    if (const std::vector<int> steps = checkpoint_steps(run); !steps.empty())
        checkpoint.emplace(checkpoint_folder(run, steps.back()));

    // Against the checkpoint's own settings, since config.json may have been edited.
    std::vector<std::string> notes = check_changes(
        checkpoint ? checkpoint->config() : read_json_file(run.config()), plan.config, problems);
    for (const auto& entry : pinned_models(run)) {
        const auto now = plan.models.find(entry.first);
        if (now == plan.models.end() || now->second.fingerprint.empty() ||
            now->second.fingerprint != entry.second.fingerprint)
            continue;
        // The same weights in another place.
        std::erase_if(problems,
                      [&](const Problem& problem) { return problem.key == model_setting(entry.first); });
    }
    for (const auto& [split, data] : plan.data.items()) {
        const Json* before = find_value(manifest, fmt::format("data.{}.sha256", split));
        if (before == nullptr || *before == data.at("sha256")) continue;
        const std::string key = "data." + split;
        const auto file = data.at("file").get<std::string>();
        notes.push_back(fmt::format("{} has other content than before.", key));
        if (std::ranges::find(assigned, key) == assigned.end()) {
            problems.push_back(
                {key, file + " has changed since the run last started.",
                 fmt::format("Restore it, or accept the change with --set {}={}.", key, file)});
        }
    }

    if (checkpoint && plan.config.at("steps") < checkpoint->step()) {
        problems.push_back({"steps", fmt::format("The run has made {} steps already.", checkpoint->step()),
                            "Give a larger number."});
    }
    if (!problems.empty()) throw InputError(problems);
    if (checkpoint) checkpoint->verify_checksums();

    notes.insert(notes.begin(),
                 checkpoint ? fmt::format("Resuming from the checkpoint of step {}.", checkpoint->step())
                            : "There is no checkpoint, so the run starts again from its beginning.");
    const fs::path aside =
        set_aside_overtaken(run, checkpoint ? checkpoint->record_bytes() : std::map<std::string, int64_t>());
    if (!aside.empty())
        notes.push_back(
            fmt::format("Later records were moved to {}.", aside.lexically_relative(run.root()).string()));
    write_settings(run, plan, manifest);
    return {run, std::move(lock), std::move(plan),
            checkpoint ? std::optional(checkpoint->step()) : std::nullopt, notes};
}

void record_libraries(const RunFolder& run, const Json& versions) {
    Json manifest = read_json_file(run.manifest());
    manifest["versions"].update(versions);
    write_file_atomically(run.manifest(), to_pretty(manifest));
}

}  // namespace reins
