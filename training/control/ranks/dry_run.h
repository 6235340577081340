// Runs a run's first step on temporary ranks, and projects the whole run from it.
#pragma once

#include <functional>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"
#include "schema/run/run_plan.h"

namespace reins {

// After a failure it holds what was measured until then.
struct DryRunStep {
    std::optional<double> load_seconds;
    std::optional<double> step_seconds;
    std::vector<int64_t> peak_memory_bytes;  // by rank
    int64_t trained_parameters = 0;
    Report report;
    std::optional<Diagnosis> failure;
};

// `on_alarm` is called when ranks stall.
DryRunStep try_first_step(Launch launch, const std::vector<std::string>& devices,
                          const std::function<void(const Diagnosis&)>& on_alarm);

struct Projection {
    int evaluations = 0;
    double evaluation_seconds = 0;  // per evaluation
    int saves = 0;
    double save_seconds = 0;  // per checkpoint
    double seconds = 0;       // for the whole run
    // Sentences on what the projection assumes, and why a later step may need more.
    std::vector<std::string> notes;
};

// The step must have succeeded.
Projection project_run(const RunPlan& plan, const DryRunStep& dry_run);

}  // namespace reins
