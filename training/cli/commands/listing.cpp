// Commands that manage the list of runs: list, rename, note, remember, forget and trash.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "base/json/json_limits.h"
#include "cli/commands.h"
#include "cli/trash.h"
#include "control/queue/parents.h"
#include "formats/checksum.h"
#include "schema/config/config_file.h"
#include "schema/records/metrics.h"
#include "schema/replies/run_poll_reply.h"
#include "schema/run/run_summary.h"

namespace reins {
namespace {

// "15.938 reward/mean"
std::string format_eval(const std::optional<LastEvaluation>& eval) {
    if (!eval || !eval->value) return fmt::format("{:>8}", "-");
    return fmt::format("{:>8.3f} {}", *eval->value, eval->metric.substr(kEvalPrefix.size()));
}

// Whether `value` refers to the run's folder, to a file in it, or to the run as a model (NAME or NAME@STEP).
bool refers_to_run(const Json& value, const RunFolder& run, const std::string& key = {}) {
    if (value.is_structured()) {
        for (const auto& [name, part] : value.items()) {
            if (refers_to_run(part, run, name)) return true;
        }
    }
    if (!value.is_string()) return false;
    const auto& text = value.get_ref<const std::string&>();
    if (!text.starts_with('/') && key != "model" && key != "adapter" && key != "path") return false;
    for (const std::string& name : {text, text.substr(0, text.rfind('@'))}) {
        std::error_code ignored;
        const std::string path = fs::weakly_canonical(runs_folder() / name, ignored).string() + "/";
        if (path.starts_with(run.root().string() + "/")) return true;
    }
    return false;
}

// One sentence for each run or queue entry that refers to `run`.
std::vector<std::string> uses_of(const RunFolder& run) {
    std::vector<std::string> uses;
    for (const RunFolder& other : known_runs()) {
        if (other.root() == run.root()) continue;
        try {
            const std::string name = display_name(other);
            const Json manifest = json_or_discarded(read_file(other.manifest()));
            const Json* parent = manifest.is_object() ? find_value(manifest, "parent.run") : nullptr;
            if (refers_to_run(other.root().string(), run)) {
                uses.push_back(
                    fmt::format("The run {} is inside its folder, and would be trashed too.", name));
            } else if (refers_to_run(json_or_discarded(read_file(other.config())), run)) {
                uses.push_back(fmt::format(
                    "The run {} uses its model or files, and cannot resume, fork or export without them.",
                    name));
            } else if (parent != nullptr && refers_to_run(*parent, run)) {
                uses.push_back(fmt::format("The run {} is a fork of it, and works without it.", name));
            }
        } catch (const InputError& error) {
            uses.push_back(fmt::format("Another run may refer to it. {}", error.what()));
        }
    }
    for (const QueueEntry& entry : waiting_entries()) {
        if (refers_to_run(entry.config, run) ||
            std::ranges::count(entry.parents, run.root().string(), &ParentRun::run) > 0)
            uses.push_back(
                fmt::format("The queued run {} uses it, and cannot start without it.", entry.name));
    }
    return uses;
}

void refuse_to_trash_if_live(const RunFolder& run) {
    const Status status = run.read_status();
    if (has_ended(status.state)) return;
    throw InputError("", fmt::format("{} is {}.", run.root().string(), to_string(status.state)),
                     status.watched.empty() ? "Stop it first." : "End its job first.");
}

}  // namespace

int list_command(bool as_json) {
    std::vector<RunSummary> runs = summarize_known_runs();
    if (as_json) {
        std::erase_if(runs, [](const RunSummary& run) { return !run.is_run; });
        std::cout << to_line(runs);
    } else if (runs.empty()) {
        std::cerr << "There are no runs yet. Try `reins train offline`.\n";
    } else {
        constexpr std::string_view row = "{:<10}{:<14}{:>8}  {:<20}  {}{}{}\n";
        std::cout << fmt::format(row, "STATE", "STEP", "REWARD", "    EVAL", "RUN", "", "");
        for (const RunSummary& run : runs) {
            const Status& status = run.status;
            if (!run.error.empty())
                std::cerr << fmt::format("warning: {}: {}\n", fs::path(run.folder).filename().string(),
                                         run.error);
            std::cout << fmt::format(
                row, to_string(status.state), fmt::format("{}/{}", status.step, status.steps),
                status.reward ? fmt::format("{:.3f}", *status.reward) : "-", format_eval(run.eval),
                run.folder, run.label.title.empty() ? "" : "  " + run.label.title,
                run.label.tags.empty() ? "" : fmt::format("  [{}]", fmt::join(run.label.tags, ", ")));
        }
    }
    return 0;
}

int poll_command(const std::vector<std::string>& stamps) {
    const std::set<std::string> known(stamps.begin(), stamps.end());
    std::vector<PolledRun> polled;
    for (const RunFolder& folder : listed_folders()) {
        // Taken first, so that a change during the read shows at the next poll.
        PolledRun& run = polled.emplace_back();
        run.stamp = sha256_of_text(folder.root().string() + summary_stamp(folder)).substr(0, 16);
        if (known.contains(run.stamp)) continue;
        if (!is_settled(run.summary.emplace(summarize(folder)))) run.stamp.clear();
    }
    std::cout << to_line(polled);
    return 0;
}

int rename_command(const std::string& name, const std::string& title) {
    const RunFolder run = RunFolder::open(name);
    if (std::ranges::any_of(title, [](unsigned char c) { return c < ' '; }))
        throw InputError("NAME", "The name has a line break or another control character.",
                         "Use a single line.");
    RunLabel label = read_label(run);
    label.title = title;
    store_label(run, label);
    std::cerr << fmt::format("The run is listed as {}.\n",
                             title.empty() ? run.root().filename().string() : title);
    return 0;
}

int note_command(const std::string& name, const std::optional<std::string>& notes) {
    const RunFolder run = RunFolder::open(name);
    RunLabel label = read_label(run);
    if (notes) {
        label.notes = *notes;
        store_label(run, label);
    } else if (!label.notes.empty()) {
        std::cout << label.notes << '\n';
    }
    return 0;
}

int remember_command(const std::string& name) {
    const RunFolder run = RunFolder::open(name);
    remember_run(run);
    if (std::ranges::count(known_runs(), run.root(), &RunFolder::root) == 0)
        throw InputError("", "The list cannot be written.", "Check " + data_folder().string() + ".");
    std::cout << run.root().string() << '\n';
    return 0;
}

int forget_command(const std::string& name) {
    const RunFolder run = RunFolder(name).holds_run() ? RunFolder(name) : RunFolder::open(name);
    forget_run(run);
    if (std::ranges::count(known_runs(), run.root(), &RunFolder::root) > 0) {
        throw InputError("", "This run is in the runs folder, so it stays in the list.",
                         "Move it elsewhere, or use `reins trash`.");
    }
    return 0;
}

int trash_command(const std::string& name, bool check_only, bool force) {
    const RunFolder run = RunFolder::open(name);
    refuse_to_trash_if_live(run);
    for (const RunFolder& other : known_runs()) {
        if (refers_to_run(other.root().string(), run)) refuse_to_trash_if_live(other);
    }
    const std::vector<std::string> uses = uses_of(run);
    if (check_only) {
        for (const std::string& use : uses) std::cout << use << '\n';
        return 0;
    }
    if (!uses.empty() && !force) {
        throw InputError("", fmt::format("{}", fmt::join(uses, " ")),
                         "Add --force to move it to the trash anyway.");
    }
    // The lock keeps a resume from starting during the move.
    const Descriptor lock = run.try_lock();
    if (!lock)
        throw InputError("", run.root().string() + " is in use by another process.", "See `reins status`.");
    std::cout << move_to_trash(run.root()).string() << '\n';
    return 0;
}

}  // namespace reins
