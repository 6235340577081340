#include "app/window/listed_run.h"

#include <algorithm>
#include <functional>

#include "app/curves/overlaid_runs.h"
#include "app/widgets/formatting.h"

namespace reins::app {

ListedRun to_listed_run(const Host& host, RunSummary run) {
    run.status.ranks = std::vector<RankStatus>();  // not listed, and most of a status
    ListedRun listed{.folder = qt(run.folder),
                     .status = std::move(run.status),
                     .host = host,
                     .title = qt(run.label.title),
                     .notes = qt(run.label.notes),
                     .sparkline = std::move(run.sparkline),
                     .elsewhere = run.elsewhere,
                     .sweep = qt(run.label.sweep),
                     .parent = std::move(run.parent),
                     .created = run.created,
                     .error = qt(run.error),
                     .is_run = run.is_run};
    for (const std::string& tag : run.label.tags) listed.tags << qt(tag);
    const FlatSettings settings = flatten_config(run.settings);
    listed.settings.reserve(std::ssize(settings));
    for (const auto& [key, value] : settings) listed.settings.insert(key, value);
    if (run.eval) {
        for (const auto& [metric, value] : run.eval->metrics) listed.eval.insert(qt(metric), value);
        listed.eval_metric = qt(run.eval->metric);
        listed.eval_step = run.eval->step;
        listed.eval_setup = qt(run.eval->setup);
    }
    return listed;
}

void sort_newest_first(std::vector<ListedRun>& runs) {
    std::ranges::stable_sort(runs, std::greater(), [](const ListedRun& run) { return run.status.started; });
}

}  // namespace reins::app
