// queue add, list and remove, and the two actions that the queue's own processes run.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "base/process/process.h"
#include "cli/commands.h"
#include "cli/commands/start.h"
#include "cli/fetch.h"
#include "control/preflight/preflight.h"
#include "control/queue/scheduling.h"
#include "control/queue/snapshots.h"
#include "control/queue/sweep.h"
#include "control/queue/waiters.h"
#include "schema/config/config_file.h"
#include "schema/ranks/launcher.h"

namespace reins {
namespace {

// The problems of a sweep's runs. Each is told once, with the runs that have it unless all do.
class SweepProblems {
public:
    void add(const SweptRun& run, const std::vector<Problem>& problems) {
        ++runs_;
        for (const Problem& problem : problems) {
            auto same = std::ranges::find(found_, labelled(problem),
                                          [](const Found& found) { return labelled(found.problem); });
            if (same == found_.end()) same = found_.insert(same, Found{problem});
            same->runs.push_back(run.values);
        }
    }

    std::vector<Problem> all() const {
        std::vector<Problem> problems;
        for (const auto& [problem, runs] : found_) {
            Problem& told = problems.emplace_back(problem);
            if (runs.size() >= runs_) continue;
            told.message = fmt::format("With {}{}: {}", runs.front(),
                                       runs.size() > 1 ? fmt::format(" and {} more", runs.size() - 1) : "",
                                       problem.message);
        }
        return problems;
    }

private:
    struct Found {
        Problem problem;
        std::vector<std::string> runs;
    };

    size_t runs_ = 0;
    std::vector<Found> found_;
};

// A dataset on the hub may get a new commit before a sweep's last run starts.
Json with_pinned_data(Json config, const Json& planned) {
    for (const char* key : {"data.train", "data.eval"}) {
        if (find_value(config, key) != nullptr) set_value(config, key, *find_value(planned, key));
    }
    for (const auto& [name, set] : planned.at("eval").at("sets").items()) {
        Json& given = config["eval"]["sets"][name];
        (given.is_object() ? given["data"] : given) = set.at("data");
    }
    return config;
}

std::vector<QueueEntry> checked_entries(const std::vector<SweptRun>& runs, bool quick) {
    if (runs.size() > 1) std::cerr << fmt::format("Checking {} runs.\n", runs.size());
    std::vector<QueueEntry> entries;
    SweepProblems found;
    for (const SweptRun& run : runs) {
        const Preflight checked =
            preflight(run.config, {},
                      {.folder = runs_folder(), .calls_rewards = !quick, .on_download = download_bar()});
        found.add(run, checked.plan.problems);
        if (has_errors(checked.plan.problems)) continue;
        entries.push_back(
            {.name = checked.plan.config.at("name"),
             .host = host_name(),
             .config = runs.size() > 1 ? with_pinned_data(run.config, checked.plan.config) : run.config,
             .working_folder = fs::current_path(),
             .environment = storable_environment(),
             .needs = needs_of(run.config, checked.plan, checked.memory_per_rank)});
    }
    for (const Problem& warning : accepted({.problems = found.all()}).problems)
        std::cerr << labelled(warning) << '\n';
    return entries;
}

std::optional<Status> status_of_entry(const QueueEntry& entry) {
    std::error_code ignored;
    if (entry.run.empty() || !fs::exists(entry.run, ignored)) return std::nullopt;
    return RunFolder(entry.run).read_status();
}

// The queue is no archive: `reins list` has the runs.
void forget_old_entries(std::vector<QueueEntry>& entries) {
    constexpr double week = 7 * 24 * 3600;
    std::erase_if(entries, [](const QueueEntry& entry) {
        if (entry.state != EntryState::Started || seconds_since_1970() - entry.added < week) return false;
        const std::optional<Status> status = status_of_entry(entry);
        if (status && status->state != RunState::Finished && status->state != RunState::Stopped) return false;
        delete_entry(entry);
        return true;
    });
}

std::string unused_entry_name(const std::string& wanted, const std::vector<QueueEntry>& entries) {
    std::string name = wanted;
    for (int number = 2; std::ranges::count(entries, name, &QueueEntry::name) > 0; ++number)
        name = fmt::format("{}-{}", wanted, number);
    return name;
}

void replace_lost_waiters(const Waiters& waiters, const std::vector<QueueEntry>& entries) {
    if (waiters.start_missing(entries) > 0)
        std::cerr << "The queue had lost a waiting process, as in a reboot. It goes on now.\n";
}

Json listed_entry(const QueueEntry& entry, const Turns& turns, const Waiters& waiters) {
    Json listed = {{"name", entry.name},
                   {"state", to_string(entry.state)},
                   {"waits_for", nullptr},
                   {"run", entry.run.empty() ? Json() : Json(entry.run)},
                   {"error", entry.error.empty() ? Json() : Json(entry.error)},
                   {"run_state", nullptr},
                   {"waiter", nullptr}};
    if (entry.state == EntryState::Waiting) {
        const std::string obstacle = turns.of(entry).waits_for;
        listed["waits_for"] = obstacle.empty() ? "its last check" : obstacle;
        if (entry.waits_here()) listed["waiter"] = waiters.pid(entry.batch).value_or(0);
    }
    if (const std::optional<Status> status = status_of_entry(entry)) {
        listed["run_state"] = to_string(status->state);
        if (status->state == RunState::Failed) {
            listed["state"] = to_string(EntryState::Failed);
            listed["error"] = status->diagnosis ? status->diagnosis->text : "The run failed.";
        }
    }
    return listed;
}

std::string entry_in_words(const Json& listed) {
    const auto text = [&](const char* key) {
        return listed[key].is_null() ? "" : listed[key].get<std::string>();
    };
    const std::string detail = !text("waits_for").empty() ? "waits for " + text("waits_for")
                               : text("run").empty()      ? ""
                               : text("run_state").empty()
                                   ? text("run") + " (moved or deleted)"
                                   : fmt::format("{} ({})", text("run"), text("run_state"));
    std::string words =
        fmt::format("{:<9}{}{}{}\n", text("state"), text("name"), detail.empty() ? "" : "  ", detail);
    std::istringstream error(text("error"));
    for (std::string line; std::getline(error, line);) words += fmt::format("{:<9}{}\n", "", line);
    return words;
}

// With the devices that the entry has waited for. Their numbers can have changed in a reboot.
Json placed_config(const QueueEntry& entry, const Turn& turn, std::vector<Problem>& warnings) {
    Json config = config_with_snapshots(entry, warnings);
    set_value(config, "devices.type", entry.needs.type);
    if (turn.gpu_ids.empty()) return config;
    const std::vector<std::string> visible = visible_gpus();
    Json ids = Json::array();
    for (const int id : turn.gpu_ids) {
        const auto found = std::ranges::find(visible, entry.needs.visible_gpus.at(id));
        if (found == visible.end()) {
            throw InputError("devices.ids",
                             fmt::format("GPU {} was here when the run was queued, and is gone.", id),
                             "Check nvidia-smi, and add the run again.");
        }
        ids.push_back(found - visible.begin());
    }
    set_value(config, "devices.ids", ids);
    return config;
}

// Empty if the entry has been removed or another run has taken its devices, also during the check.
std::optional<PreparedRun> prepare_entry(const std::string& id) {
    Descriptor lock = lock_queue();
    std::optional<QueueEntry> entry = waiting_entry(id);
    if (!entry) return std::nullopt;
    const Turn turn = Turns(read_entries()).of(*entry);
    if (!turn.waits_for.empty()) return std::nullopt;
    lock = {};
    std::vector<Problem> warnings;
    RunPlan plan = accepted(
        preflight(placed_config(*entry, turn, warnings), {}, {.folder = runs_folder(), .runs_code = true})
            .plan);
    plan.problems.insert(plan.problems.end(), warnings.begin(), warnings.end());

    lock = lock_queue();
    entry = waiting_entry(id);
    if (!entry) return std::nullopt;
    // The chosen GPUs are enough, whatever others have become free.
    QueueEntry placed = *entry;
    placed.needs.gpu_ids = turn.gpu_ids;
    if (!Turns(read_entries()).of(placed).waits_for.empty()) return std::nullopt;
    // The run holds its devices from here on, before the entry lets go of them.
    PreparedRun prepared = create_run(std::nullopt, std::move(plan));
    record_visible_gpus(prepared.run, prepared.plan);
    entry->state = EntryState::Started;
    entry->run = prepared.run.root();
    write_entry(*entry);
    delete_spent_snapshots(read_entries());
    return prepared;
}

}  // namespace

int queue_add_command(const ConfigSource& source, const std::vector<std::string>& sweeps, bool quick) {
    if (const std::optional<Seat> seat = launched_seat()) {
        throw InputError("",
                         fmt::format("Under {}, each process would queue a run of its own.", seat->launcher),
                         "Use `reins train` there. The queue is for one machine.");
    }
    std::vector<QueueEntry> added =
        checked_entries(expand_sweeps(source.load_to_run(), sweeps, source.assignments), quick);
    fs::create_directories(queue_folder());
    fs::permissions(queue_folder(), fs::perms::owner_all);
    const Descriptor lock = lock_queue();
    const Waiters waiters;
    std::vector<QueueEntry> entries = read_entries();
    forget_old_entries(entries);
    replace_lost_waiters(waiters, entries);

    const double now = seconds_since_1970();
    const auto batch = static_cast<int64_t>(now * 1e6);
    try {
        for (QueueEntry& entry : added) {
            entry.name = unused_entry_name(entry.name, entries);
            entry.place = entries.empty() ? 1 : entries.back().place + 1;
            entry.batch = batch;
            entry.added = now;
            entry.id = fmt::format("{}-{}", batch, entry.place);
            if (added.size() > 1) take_snapshots(entry);
            write_entry(entries.emplace_back(entry));
        }
    } catch (const std::system_error&) {
        for (const QueueEntry& entry : added) delete_entry(entry);  // a sweep is queued whole or not at all
        throw;
    }
    waiters.start_missing(entries);
    for (const QueueEntry& entry : added) std::cout << entry.name << '\n';
    return 0;
}

int queue_list_command(bool as_json) {
    Json list = Json::array();
    if (fs::exists(queue_folder())) {
        const Descriptor lock = lock_queue();
        const Waiters waiters;
        const std::vector<QueueEntry> entries = read_entries();
        replace_lost_waiters(waiters, entries);
        const Turns turns(entries);
        for (const QueueEntry& entry : entries) list.push_back(listed_entry(entry, turns, waiters));
    }
    if (as_json) {
        std::cout << to_line(list);
        return 0;
    }
    if (list.empty()) std::cerr << "The queue is empty. `reins queue add CONFIG` adds a run.\n";
    for (const Json& listed : list) std::cout << entry_in_words(listed);
    return 0;
}

int queue_remove_command(const std::vector<std::string>& names) {
    const Descriptor lock = fs::exists(queue_folder()) ? lock_queue() : Descriptor();
    const std::vector<QueueEntry> entries = lock ? read_entries() : std::vector<QueueEntry>();
    std::vector<std::string> known(entries.size());
    std::ranges::transform(entries, known.begin(), &QueueEntry::name);
    std::vector<Problem> problems;
    for (const std::string& name : names) {
        if (std::ranges::count(known, name) > 0) continue;
        const std::string close = nearest(name, known);
        problems.push_back(
            {"", fmt::format("The queue has no entry \"{}\".", name),
             close.empty() ? "See `reins queue list`." : fmt::format("Did you mean {}?", close)});
    }
    if (!problems.empty()) throw InputError(problems);
    for (const QueueEntry& entry : entries) {
        if (std::ranges::count(names, entry.name) == 0) continue;
        const std::optional<Status> status = status_of_entry(entry);
        delete_entry(entry);
        std::cerr << fmt::format("Removed {}.{}\n", entry.name,
                                 status && !has_ended(status->state)
                                     ? fmt::format(" Its run goes on; `reins stop {}` ends it.", entry.run)
                                     : "");
    }
    if (lock) delete_spent_snapshots(read_entries());
    return 0;
}

int queue_wait_command(int64_t batch) {
    Waiters().wait_for(batch);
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
