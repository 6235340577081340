#include "control/queue/run_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "control/queue/parents.h"

namespace reins {
namespace {

struct SweepProblem {
    Problem problem;
    std::vector<std::string> runs;  // their swept values
};

std::vector<Problem> merge_sweep_problems(const std::vector<SweptRun>& runs,
                                          const std::vector<CheckedRun>& checked) {
    std::vector<SweepProblem> found;
    for (size_t i = 0; i < runs.size(); ++i) {
        for (const Problem& problem : checked[i].result.plan.problems) {
            auto same = std::ranges::find(found, describe_with_level(problem), [](const SweepProblem& known) {
                return describe_with_level(known.problem);
            });
            if (same == found.end()) same = found.insert(same, SweepProblem{problem});
            same->runs.push_back(runs[i].values);
        }
    }
    std::vector<Problem> problems;
    for (const auto& [problem, affected] : found) {
        Problem& reported = problems.emplace_back(problem);
        if (affected.size() >= runs.size()) continue;
        reported.message = fmt::format(
            "With {}{}: {}", affected.front(),
            affected.size() > 1 ? fmt::format(" and {} more", affected.size() - 1) : "", problem.message);
    }
    return problems;
}

}  // namespace

CheckedRuns check_runs(const std::vector<SweptRun>& runs, PreflightOptions options) {
    const std::vector<QueueEntry> entries = read_entries();
    CheckedRuns checked;
    for (const SweptRun& run : runs) {
        LinkedConfig linked = link_parents(run.config, entries);
        options.pending = std::move(linked.pending);
        Preflight result;
        // Preflight would look for an unusable parent on the hub.
        if (!has_errors(linked.problems)) result = preflight(linked.to_check, {}, options);
        result.plan.problems.insert(result.plan.problems.begin(), linked.problems.begin(),
                                    linked.problems.end());
        for (const auto& [key, model] : result.plan.models) options.hub_pins.push_back(model);
        checked.runs.push_back({std::move(linked.config), std::move(linked.parents), std::move(result)});
    }
    checked.problems = merge_sweep_problems(runs, checked.runs);
    return checked;
}

}  // namespace reins
