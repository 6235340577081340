#include "assets/checkpoints/checkpoint_list.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "assets/export/export.h"
#include "base/problem.h"
#include "schema/records/step_metrics.h"

namespace reins {
namespace {

fs::path evaluation_file(const RunFolder& run, int step) {
    return checkpoint_folder(run, step) / "eval.json";
}

std::map<int, StepMetrics> recorded_metrics_at(const RunFolder& run, const std::vector<int>& steps) {
    std::map<int, StepMetrics> found;
    std::ifstream lines(run.stream(Stream::Metrics));
    for (std::string line; std::getline(lines, line);) {
        // Few steps have a checkpoint, so most lines need no parsing.
        constexpr std::string_view start = R"({"step":)";
        if (line.starts_with(start) && !std::ranges::binary_search(steps, std::atoi(&line[start.size()])))
            continue;
        const StepMetrics metrics = metrics_from_json(json_or_discarded(line));
        found[metrics.step()].update(metrics);
    }
    return found;
}

// Files may vanish meanwhile, since a live run prunes its checkpoints.
void measure_files(const fs::path& folder, ListedCheckpoint& listed) {
    std::error_code ignored;
    for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
        struct stat file_stat {};
        if (::stat(file.path().c_str(), &file_stat) != 0) continue;
        listed.bytes += file_stat.st_size;
        if (file.path().filename() == "manifest.json") listed.time = static_cast<double>(file_stat.st_mtime);
    }
}

}  // namespace

std::vector<ListedCheckpoint> list_checkpoints(const RunFolder& run) {
    const std::vector<int> steps = checkpoint_steps(run);
    std::map<int, StepMetrics> recorded = recorded_metrics_at(run, steps);
    std::vector<int> best_of_each;
    try {
        best_of_each = best_per_eval_setup(run, steps);
    } catch (const InputError&) {
        // Damaged metrics hide only which checkpoint is best. RUN@best reports the damage.
    }
    std::vector<ListedCheckpoint> all;
    for (const int step : steps) {
        const fs::path folder = checkpoint_folder(run, step);
        ListedCheckpoint listed{
            .step = step,
            .latest = step == steps.back(),
            .best = !best_of_each.empty() && step == best_of_each.back(),
            .best_for_its_rewards = best_of_each.size() > 1 && std::ranges::binary_search(best_of_each, step),
            .pinned = is_pinned(run, step),
            .evaluation = saved_evaluation(run, step)};
        measure_files(folder, listed);
        for (const StepMetrics::Entry& entry : recorded[step].entries()) {
            if (entry.name != "step") listed.metrics.emplace_back(entry.name, entry.value);
        }
        try {
            listed.has_adapter = trains_adapter(Checkpoint(folder));
        } catch (const InputError& error) {
            listed.problem = error.problems().front().message;
        }
        if (fs::exists(folder)) all.push_back(std::move(listed));
    }
    return all;
}

void save_evaluation(const RunFolder& run, int step, const SavedEvaluation& evaluation) {
    write_file_atomically(evaluation_file(run, step), to_pretty(Json(evaluation)));
}

std::optional<SavedEvaluation> saved_evaluation(const RunFolder& run, int step) {
    std::ifstream file(evaluation_file(run, step));
    std::string text;
    return std::getline(file, text, '\0') ? parse_reply<SavedEvaluation>(text) : std::nullopt;
}

}  // namespace reins
