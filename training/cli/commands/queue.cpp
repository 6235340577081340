// `reins queue add`, `list` and `remove`, and the internal commands for the queue workers and the window.
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>
#include <iostream>
#include <map>
#include <set>
#include <sstream>

#include "base/process/process.h"
#include "cli/commands.h"
#include "cli/commands/start.h"
#include "cli/fetch.h"
#include "control/queue/parents.h"
#include "control/queue/run_checks.h"
#include "control/queue/scheduling.h"
#include "control/queue/snapshots.h"
#include "control/queue/workers.h"
#include "schema/config/config_file.h"
#include "schema/ranks/launcher.h"
#include "schema/run/run_summary.h"

namespace reins {
namespace {

// A dataset on the hub may get a new commit before a sweep's last run starts.
Json with_pinned_data(Json config, const Json& planned) {
    for (const char* key : {"data.train", "data.eval"}) {
        if (find_value(config, key) != nullptr) set_value(config, key, *find_value(planned, key));
    }
    for (const auto& [name, set] : planned.at("eval").at("sets").items()) {
        Json& eval_set = config["eval"]["sets"][name];
        (eval_set.is_object() ? eval_set["data"] : eval_set) = set.at("data");
    }
    return config;
}

std::vector<QueueEntry> checked_entries(const std::vector<SweptRun>& runs, bool quick) {
    if (runs.size() > 1) std::cerr << fmt::format("Checking {} runs.\n", runs.size());
    const CheckedRuns checked =
        check_runs(runs, {.folder = runs_folder(), .calls_rewards = !quick, .on_download = download_bar()});
    for (const Problem& warning : require_valid_plan({.problems = checked.problems}).problems)
        std::cerr << describe_with_level(warning) << '\n';
    std::vector<QueueEntry> entries;
    for (const auto& [config, parents, result] : checked.runs) {
        const Json& planned = result.plan.config;
        const Json* chat_template = find_value(planned, "data.chat.template");
        entries.push_back({.name = planned.at("name"),
                           .host = host_name(),
                           .config = runs.size() > 1 ? with_pinned_data(config, planned) : config,
                           .working_folder = fs::current_path(),
                           .environment = storable_environment(),
                           .needs = needs_of(config, result.plan, result.memory_per_rank()),
                           .parents = parents,
                           .models = result.plan.models,
                           .chat_template = chat_template != nullptr && chat_template->is_string()
                                                ? chat_template->get<std::string>()
                                                : ""});
    }
    return entries;
}

// "gsm8k: lr × seed, 2026-03-14 09:26"
std::string unused_sweep_name(const std::string& swept, const std::vector<QueueEntry>& entries) {
    std::set<std::string> used;
    for (const QueueEntry& entry : entries) used.insert(entry.sweep);
    for (const RunFolder& run : known_runs()) {
        try {
            used.insert(read_label(run).sweep);
        } catch (const InputError&) {
            continue;  // the run list reports the damaged label
        }
    }
    const std::string dated = fmt::format("{}, {:%F %R}", swept, fmt::localtime(std::time(nullptr)));
    std::string name = dated;
    for (int number = 2; used.contains(name); ++number) name = fmt::format("{} ({})", dated, number);
    return name;
}

std::optional<Status> status_of_entry(const QueueEntry& entry) {
    std::error_code ignored;
    if (entry.run.empty() || !fs::exists(entry.run, ignored)) return std::nullopt;
    return RunFolder(entry.run).read_status();
}

// Drops week-old entries whose runs ended well. `reins list` still shows those runs.
void prune_old_entries(std::vector<QueueEntry>& entries) {
    constexpr double week = 7 * 24 * 3600;
    std::erase_if(entries, [](const QueueEntry& entry) {
        if (entry.state != EntryState::Started || seconds_since_1970() - entry.added < week) return false;
        const std::optional<Status> status = status_of_entry(entry);
        if (status && status->state != RunState::Finished && status->state != RunState::Stopped) return false;
        delete_entry(entry);
        return true;
    });
}

std::string unused_entry_name(const std::string& requested, const std::vector<QueueEntry>& entries) {
    std::string name = requested;
    for (int number = 2; std::ranges::count(entries, name, &QueueEntry::name) > 0; ++number)
        name = fmt::format("{}-{}", requested, number);
    return name;
}

void restart_missing_workers(const QueueWorkers& workers, const std::vector<QueueEntry>& entries) {
    if (workers.start_missing(entries) > 0)
        std::cerr << "A queue worker was missing, as after a reboot, and has been restarted.\n";
}

ListedEntry listed_entry(const QueueEntry& entry, const QueueScheduler& turns, const QueueWorkers& workers) {
    ListedEntry listed{.name = entry.name, .state = entry.state, .sweep = entry.sweep};
    if (!entry.run.empty()) listed.run = entry.run;
    if (!entry.error.empty()) listed.error = entry.error;
    if (entry.state == EntryState::Waiting) {
        const std::string obstacle = turns.decide(entry).waits_for;
        listed.waits_for = obstacle.empty() ? "its last check" : obstacle;
        if (entry.waits_here()) listed.worker_pid = workers.pid(entry.batch).value_or(0);
    }
    if (const std::optional<Status> status = status_of_entry(entry)) {
        listed.run_state = to_string(status->state);
        if (status->state == RunState::Failed) {
            listed.state = EntryState::Failed;
            listed.error = status->diagnosis ? status->diagnosis->text : "The run failed.";
        }
    }
    return listed;
}

std::string format_queue_entry(const ListedEntry& listed) {
    const std::string detail =
        listed.waits_for ? "  waits for " + *listed.waits_for
        : listed.run ? fmt::format("  {} ({})", *listed.run, listed.run_state.value_or("moved or deleted"))
                     : "";
    std::string lines = fmt::format("{:<9}{}{}\n", to_string(listed.state), listed.name, detail);
    std::istringstream error(listed.error.value_or(""));
    for (std::string line; std::getline(error, line);) lines += fmt::format("{:<9}{}\n", "", line);
    return lines;
}

// The entry's config with the devices it waited for. GPU indices may have changed in a reboot.
Json config_with_devices(const QueueEntry& entry, const StartDecision& turn, std::vector<Problem>& warnings) {
    Json config = with_parent_runs(config_with_snapshots(entry, warnings), entry.parents);
    set_value(config, "devices.type", entry.needs.type);
    if (turn.gpu_ids.empty()) return config;
    const std::vector<std::string> visible = visible_gpus();
    Json ids = Json::array();
    for (const int id : turn.gpu_ids) {
        const auto found = std::ranges::find(visible, entry.needs.visible_gpus.at(id));
        if (found == visible.end()) {
            throw InputError(
                "devices.ids",
                fmt::format("GPU {} was present when the run was queued, and is now missing.", id),
                "Check nvidia-smi, and add the run again.");
        }
        ids.push_back(found - visible.begin());
    }
    set_value(config, "devices.ids", ids);
    return config;
}

// Returns nothing if the entry was removed or another run took its devices, before or during preflight.
std::optional<PreparedRun> prepare_entry(const std::string& id) {
    Descriptor lock = lock_queue();
    std::vector<QueueEntry> entries = read_entries();
    update_children(entries);
    std::optional<QueueEntry> entry = waiting_entry(id);
    if (!entry) return std::nullopt;
    const StartDecision turn = QueueScheduler(entries).decide(*entry);
    if (!turn.waits_for.empty()) return std::nullopt;
    lock = {};
    PreflightOptions options{.folder = runs_folder(), .runs_code = true};
    for (const auto& [key, model] : entry->models) {
        if (!entry->sweep.empty()) options.hub_pins.push_back(model);
    }
    std::vector<Problem> warnings;
    RunPlan plan =
        require_valid_plan(preflight(config_with_devices(*entry, turn, warnings), {}, options).plan);
    plan.problems.insert(plan.problems.end(), warnings.begin(), warnings.end());

    lock = lock_queue();
    entry = waiting_entry(id);
    if (!entry) return std::nullopt;
    // Only the chosen GPUs matter now, even if others have become free.
    QueueEntry placed = *entry;
    placed.needs.gpu_ids = turn.gpu_ids;
    if (!QueueScheduler(read_entries()).decide(placed).waits_for.empty()) return std::nullopt;
    // Create the run first, so that it holds the devices before the entry releases them.
    PreparedRun prepared = create_run(std::nullopt, std::move(plan));
    record_visible_gpus(prepared.run, prepared.plan);
    if (!entry->sweep.empty())
        write_label(prepared.run, {.title = prepared.plan.config.at("name"), .sweep = entry->sweep});
    entry->state = EntryState::Started;
    entry->run = prepared.run.root();
    entry->run_created = read_json_file(prepared.run.manifest()).at("created");
    write_entry(*entry);
    delete_unused_snapshots(read_entries());
    return prepared;
}

std::vector<QueueEntry> add_to_queue(const std::vector<SweptRun>& runs, bool quick) {
    std::vector<QueueEntry> added = checked_entries(runs, quick);
    fs::create_directories(queue_folder());
    fs::permissions(queue_folder(), fs::perms::owner_all);
    const Descriptor lock = lock_queue();
    const QueueWorkers workers;
    std::vector<QueueEntry> entries = read_entries();
    // Before pruning, which may drop a parent's entry.
    for (QueueEntry& entry : added) record_started_parents(entry, entries);
    update_children(entries);
    prune_old_entries(entries);
    restart_missing_workers(workers, entries);

    const std::string sweep =
        runs.front().sweep.empty() ? "" : unused_sweep_name(runs.front().sweep, entries);
    const double now = seconds_since_1970();
    const auto batch = static_cast<int64_t>(now * 1e6);
    try {
        for (QueueEntry& entry : added) {
            entry.name = unused_entry_name(entry.name, entries);
            entry.place = entries.empty() ? 1 : entries.back().place + 1;
            entry.batch = batch;
            entry.added = now;
            entry.sweep = sweep;
            entry.id = fmt::format("{}-{}", batch, entry.place);
            if (added.size() > 1) take_snapshots(entry);
            write_entry(entries.emplace_back(entry));
        }
    } catch (const std::system_error&) {
        for (const QueueEntry& entry : added) delete_entry(entry);  // queue all of a sweep or none
        throw;
    }
    workers.start_missing(entries);
    for (const QueueEntry& entry : added) {
        if (const std::string parents = state_of_parents(entry, entries).waits_for; !parents.empty())
            std::cerr << fmt::format("{} waits for {}.\n", entry.name, parents);
        std::cout << entry.name << '\n';
    }
    return added;
}

// Queues each distinct first stage, and makes its entry the model of the runs that start from it.
void queue_first_stages(std::vector<SweptRun>& runs, bool quick) {
    std::map<std::string, std::string> entry_of_stage;
    for (SweptRun& run : runs) {
        std::optional<Json> stage = first_stage(run.config);
        if (!stage) continue;
        if (entry_of_stage.empty()) checked_entries(runs, quick);  // if a run is invalid, nothing is queued
        std::string& entry = entry_of_stage[stage->dump()];
        if (entry.empty()) {
            if (!run.values.empty())
                (*stage)["name"] = stage->at("name").get<std::string>() + "-" + run.values;
            entry = add_to_queue({{.config = *stage}}, quick).front().name;
        }
        set_value(run.config, "policy.model", "queue:" + entry);
    }
}

}  // namespace

int queue_add_command(const ConfigSource& source, const std::vector<std::string>& sweeps, bool quick) {
    if (const std::optional<RankInfo> rank_info = launcher_rank_info()) {
        throw InputError(
            "", fmt::format("Under {}, each process would queue a run of its own.", rank_info->launcher),
            "Use `reins train` under a launcher. The queue is for one machine.");
    }
    std::vector<SweptRun> runs = expand_sweeps(source.load_to_run(), sweeps, source.assignments);
    queue_first_stages(runs, quick);
    add_to_queue(runs, quick);
    return 0;
}

int queue_list_command(bool as_json) {
    std::vector<ListedEntry> list;
    if (fs::exists(queue_folder())) {
        const Descriptor lock = lock_queue();
        const QueueWorkers workers;
        std::vector<QueueEntry> entries = read_entries();
        update_children(entries);
        restart_missing_workers(workers, entries);
        const QueueScheduler turns(entries);
        for (const QueueEntry& entry : entries) list.push_back(listed_entry(entry, turns, workers));
    }
    if (as_json) {
        std::cout << to_line(list);
        return 0;
    }
    if (list.empty()) std::cerr << "The queue is empty. `reins queue add CONFIG` adds a run.\n";
    for (const ListedEntry& listed : list) std::cout << format_queue_entry(listed);
    return 0;
}

int queue_remove_command(const std::vector<std::string>& names) {
    const Descriptor lock = fs::exists(queue_folder()) ? lock_queue() : Descriptor();
    std::vector<QueueEntry> entries = lock ? read_entries() : std::vector<QueueEntry>();
    update_children(entries);
    std::vector<std::string> known(entries.size());
    std::ranges::transform(entries, known.begin(), &QueueEntry::name);
    std::vector<Problem> problems;
    for (const std::string& name : names) {
        if (std::ranges::count(known, name) > 0) continue;
        const std::string suggestion = nearest(name, known);
        problems.push_back(
            {"", fmt::format("The queue has no entry \"{}\".", name),
             suggestion.empty() ? "See `reins queue list`." : fmt::format("Did you mean {}?", suggestion)});
    }
    if (!problems.empty()) throw InputError(problems);
    for (const QueueEntry& entry : entries) {
        if (std::ranges::count(names, entry.name) == 0) continue;
        const std::optional<Status> status = status_of_entry(entry);
        delete_entry(entry);
        std::cerr << fmt::format(
            "Removed {}.{}\n", entry.name,
            status && !has_ended(status->state)
                ? fmt::format(" Its run is still running; `reins stop {}` ends it.", entry.run)
                : "");
    }
    if (lock) delete_unused_snapshots(read_entries());
    return 0;
}

int queue_pending_command() {
    std::cout << to_line(describe_pending_runs());
    return 0;
}

int queue_wait_command(int64_t batch) {
    QueueWorkers().run_worker(batch);
    return 0;
}

int queue_start_command(const std::string& id) {
    std::optional<PreparedRun> prepared;
    try {
        prepared = prepare_entry(id);
    } catch (const std::exception& error) {
        fail_entry(id, with_real_paths(error.what()));
    }
    return prepared ? supervise_detached(std::move(*prepared)) : 0;
}

}  // namespace reins
