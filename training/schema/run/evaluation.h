// A run's latest evaluation, and the eval metric by which checkpoints and runs are ranked.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/replies/reply.h"
#include "schema/run/run_folder.h"

namespace reins {

// The metrics that can rank the steps of a run with this configuration, in order of preference.
std::vector<std::string> ranking_metrics(const Json& config);
// 1 if higher values of an eval metric are better, and -1 for a loss.
double ranking_sign(std::string_view metric);

// A hash of what decides the ranking metric besides the model: the eval rows, and the rewards or the loss.
// Results are comparable only if it is equal. `manifest` is a run's or a checkpoint's.
std::string eval_setup(const Json& config, const Json& manifest);

struct LastEvaluation {
    int step = 0;
    std::string metric;  // the first of ranking_metrics() that it has; empty if it has none
    std::optional<double> value;
    ByName<double> metrics;  // every "eval/..." metric of that step
    std::string setup;       // see eval_setup()
};
REINS_REPLY(LastEvaluation);

// Empty if the last 16 MB of the metrics hold no evaluation. Damaged lines are skipped.
std::optional<LastEvaluation> read_last_evaluation(const RunFolder& run, const Json& config,
                                                   const Json& manifest);

}  // namespace reins
