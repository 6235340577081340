// Makes a run folder ready for a supervisor: a new one, or one to go on with.
#pragma once

#include <optional>

#include "contract/run_folder.h"
#include "contract/run_plan.h"

namespace reins {

struct PreparedRun {
    RunFolder run;
    Descriptor lock;
    RunPlan plan;
    std::optional<int> checkpoint_step;  // to go on from
    std::vector<std::string> notes;      // for the events
};

// Why `folder` cannot take a new run, if so.
std::optional<Problem> obstacle_to_new_run(const fs::path& folder);

// With no `folder`, makes one in runs_folder() from the run's name. Throws InputError.
PreparedRun create_run(const std::optional<fs::path>& folder, RunPlan plan);

// Throws InputError if another process has the run.
Descriptor lock_for_resume(const RunFolder& run);
std::time_t creation_time(const RunFolder& run);
// The models that the run began with.
PlannedModels pinned_models(const RunFolder& run);
// Checks the newest checkpoint and the changes in `plan`, and then moves overtaken records aside.
// Data that has changed is refused, unless its setting is among `assigned`.
PreparedRun reopen_run(const RunFolder& run, Descriptor lock, RunPlan plan,
                       const std::vector<std::string>& assigned);

// Adds to the manifest what only the ranks know.
void record_libraries(const RunFolder& run, const Json& versions);

}  // namespace reins
