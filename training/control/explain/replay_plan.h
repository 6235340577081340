// Decides how to replay a step: where to start, with which settings, and how long it will take.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "assets/checkpoints/checkpoint.h"
#include "control/explain/config_history.h"
#include "schema/records/step_metrics.h"

namespace reins {

struct ReplayPlan {
    RunFolder run;
    int step = 0;                          // the one to explain
    std::vector<std::string> assignments;  // from --set
    ConfigHistory history;
    std::optional<Checkpoint> checkpoint;  // empty for the starting model
    Descriptor checkpoint_lock;
    std::vector<StepMetrics> recorded;  // of each step to replay

    // The settings of a replayed step, after the assignments.
    Json config_at(int replayed_step) const;
    double estimated_seconds() const;
};

// Throws InputError unless `assignments` only choose where and how the replay computes, and the run is one
// that Reins trained, and has `step`.
void check_replay_request(const RunFolder& run, int step, const std::vector<std::string>& assignments);

// Changes nothing. Throws InputError if the records lack something that the replay needs. `verifies` reads
// the whole checkpoint, and skips a damaged one.
ReplayPlan plan_replay(const RunFolder& run, int step, const std::vector<std::string>& assignments,
                       bool verifies);

}  // namespace reins
