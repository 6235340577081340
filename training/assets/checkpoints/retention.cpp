#include "assets/checkpoints/retention.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <iostream>
#include <iterator>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/checkpoint_list.h"
#include "base/json/json_lines.h"
#include "schema/config/config_file.h"
#include "schema/run/evaluation.h"
#include "schema/run/watched_run.h"
#include "schema/run/weight_changes.h"

namespace reins {
namespace {

fs::path pin_file(const RunFolder& run, int step) {
    return checkpoint_folder(run, step) / "pinned";
}

std::vector<Json> evaluations_at(const RunFolder& run, const std::vector<int>& steps) {
    const fs::path file = run.stream(Stream::Metrics);
    std::vector<Json> records;
    for (const FileLine& line : read_lines(file, 0, INT64_MAX)) {
        // This runs after every save, and most steps have no evaluation.
        if (line.text.find("\"eval/") == std::string::npos) continue;
        Json record = Json::parse(line.text, nullptr, false);
        if (!record.is_object() || !record.value("step", Json()).is_number_integer()) {
            throw InputError("",
                             fmt::format("The line at byte {} of {} is damaged, so the best step is unknown.",
                                         line.offset, file.string()),
                             "Restore the file.");
        }
        if (std::ranges::binary_search(steps, record.at("step").get<int>()))
            records.push_back(std::move(record));
    }
    const auto step_of = [](const Json& record) { return record.at("step").get<int>(); };
    for (const int step : steps) {
        const std::optional<SavedEvaluation> saved = saved_evaluation(run, step);
        if (!saved || saved->rewards_changed || std::ranges::count(records, step, step_of) > 0) continue;
        records.push_back(Json(*saved).at("metrics"));
        records.back()["step"] = step;
    }
    std::stable_sort(records.begin(), records.end(),
                     [&](const Json& one, const Json& other) { return step_of(one) < step_of(other); });
    return records;
}

std::optional<int> best_evaluation(const RunFolder& run, const std::vector<Json>& records) {
    for (const std::string& metric : ranking_metrics(read_json_file(run.config()))) {
        const double sign = ranking_sign(metric);
        std::optional<std::pair<double, int>> best;
        for (const Json& record : records) {
            const Json value = record.value(metric, Json());
            if (value.is_number() && (!best || sign * value.get<double>() > best->first))
                best = {sign * value.get<double>(), record.at("step").get<int>()};
        }
        if (best) return best->second;
    }
    return std::nullopt;
}

std::string eval_setup_with(const RunFolder& run, int step, const std::vector<WeightChange>& changes) {
    std::error_code ignored;
    const fs::path file = checkpoint_folder(run, step) / "manifest.json";
    Json manifest = Json::parse(fs::exists(file, ignored) ? read_file(file) : "", nullptr, false);
    if (!manifest.is_object() || find_value(manifest, "config.rewards") == nullptr) return "";
    if (!manifest.contains("reward_sources"))
        manifest["reward_sources"] = read_json_file(run.manifest()).value("reward_sources", Json());
    return eval_setup(with_weights_at(manifest.at("config"), changes, step), manifest);
}

}  // namespace

std::string eval_setup_at(const RunFolder& run, int step) {
    return eval_setup_with(run, step, weight_changes(run));
}

std::vector<int> best_per_eval_setup(const RunFolder& run, const std::vector<int>& steps) {
    std::vector<std::vector<int>> ranges;
    const std::vector<WeightChange> changes = weight_changes(run);
    std::string last;
    for (const int step : steps) {
        const std::string setup = eval_setup_with(run, step, changes);
        if (ranges.empty() || (!setup.empty() && setup != last)) ranges.emplace_back();
        if (!setup.empty()) last = setup;
        ranges.back().push_back(step);
    }
    if (ranges.empty()) return {};
    const std::vector<Json> records = evaluations_at(run, steps);
    std::vector<int> best;
    for (const std::vector<int>& range : ranges) {
        std::vector<Json> in_range;
        std::ranges::copy_if(records, std::back_inserter(in_range), [&](const Json& record) {
            return std::ranges::binary_search(range, record.at("step").get<int>());
        });
        if (const std::optional<int> step = best_evaluation(run, in_range)) best.push_back(*step);
    }
    return best;
}

// On a file system that cannot lock a folder only this protection is lost, so a failed lock is not an error.
Descriptor lock_checkpoint(const RunFolder& run, int step) {
    const fs::path folder = checkpoint_folder(run, step);
    Descriptor lock(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
    if (lock) ::flock(lock.get(), LOCK_SH);
    if (fs::exists(folder)) return lock;
    throw InputError("--step", fmt::format("The checkpoint of step {} has just been pruned.", step),
                     "Choose a later one, or raise checkpoint.keep.");
}

bool is_pinned(const RunFolder& run, int step) {
    return fs::exists(pin_file(run, step));
}

void set_pinned(const RunFolder& run, int step, bool pinned) {
    const Descriptor lock = lock_checkpoint(run, step);
    if (pinned) {
        open_file(pin_file(run, step), O_WRONLY | O_CREAT);
    } else {
        fs::remove(pin_file(run, step));
    }
    sync_to_disk(checkpoint_folder(run, step));
}

std::optional<int> best_step(const RunFolder& run, const std::vector<int>& steps) {
    const std::vector<int> each = best_per_eval_setup(run, steps);
    return each.empty() ? std::nullopt : std::optional(each.back());
}

int resolve_checkpoint_step(const RunFolder& run, const std::optional<std::string>& requested) {
    const std::vector<int> saved = checkpoint_steps(run);
    if (saved.empty()) {
        refuse_if_watched(run);
        throw InputError("", run.root().string() + " has no checkpoint.",
                         "While the run is live, `reins checkpoint` saves one.");
    }
    if (!requested) return saved.back();
    if (*requested == "best") {
        const std::vector<int> each = best_per_eval_setup(run, saved);
        if (each.size() > 1) {
            std::cerr << fmt::format(
                "note: The rewards or eval rows changed before step {}, so earlier results are not "
                "comparable. The best before then is step {}.\n",
                each.back(), each[each.size() - 2]);
        }
        if (!each.empty()) return each.back();
        throw InputError("--step", "No checkpoint of this run has an eval reward or loss.",
                         fmt::format("Pass one of the steps {}.", fmt::join(saved, ", ")));
    }
    const auto found = std::ranges::find(saved, *requested, [](int step) { return std::to_string(step); });
    if (found != saved.end()) return *found;
    throw InputError("--step", fmt::format("There is no checkpoint of step {}.", *requested),
                     fmt::format("Pass best, or one of {}.", fmt::join(saved, ", ")));
}

std::vector<int> prunable_steps(const RunFolder& run, int keep) {
    std::vector<int> steps = checkpoint_steps(run);
    if (std::ssize(steps) <= keep) return {};
    const std::vector<int> best = best_per_eval_setup(run, steps);
    steps.resize(steps.size() - keep);
    std::erase_if(steps,
                  [&](int step) { return std::ranges::binary_search(best, step) || is_pinned(run, step); });
    return steps;
}

bool prune_checkpoint(const RunFolder& run, int step) {
    const fs::path folder = checkpoint_folder(run, step);
    if (!fs::exists(folder)) return false;
    const Descriptor lock = open_file(folder, O_RDONLY);
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    if (!fs::exists(folder) || is_pinned(run, step)) return false;
    delete_checkpoint(run, step);
    return true;
}

}  // namespace reins
