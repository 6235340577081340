// A run's first step on ranks of its own, and what that says about the whole run.
#pragma once

#include <functional>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"
#include "schema/run/run_plan.h"

namespace reins {

// After a failure it has what was measured until then.
struct TrialStep {
    std::optional<double> load_seconds;
    std::optional<double> step_seconds;
    std::vector<int64_t> peak_memory_bytes;  // by rank
    int64_t trained_parameters = 0;
    Report report;
    std::optional<Diagnosis> failure;
    bool refused = false;  // the failure is the input's fault
};

// `on_alarm` hears of ranks that stand still.
TrialStep try_first_step(Launch launch, const std::vector<std::string>& devices,
                         const std::function<void(const Diagnosis&)>& on_alarm);

struct Projection {
    int evaluations = 0;
    double evaluation_seconds = 0;  // of each
    int saves = 0;
    double save_seconds = 0;  // of each
    double seconds = 0;       // of the whole run
    // In sentences: what it assumes, and why a later step may need more.
    std::vector<std::string> notes;
};

// Takes a step that did not fail.
Projection project_run(const RunPlan& plan, const TrialStep& trial);

}  // namespace reins
