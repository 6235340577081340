// Prepares a run folder for a supervisor: a new run, a fork, or a resume.
#pragma once

#include <optional>

#include "schema/messages/rank_messages.h"
#include "schema/run/run_folder.h"
#include "schema/run/run_plan.h"

namespace reins {

class Checkpoint;

struct PreparedRun {
    RunFolder run;  // anchored
    Descriptor lock;
    RunPlan plan;
    std::optional<int> checkpoint_step;  // the step to continue from
    std::vector<std::string> notes;      // recorded as info events
};

// Why `folder` cannot hold a new run, if so.
std::optional<Problem> new_run_folder_problem(const fs::path& folder);

// Without `folder`, creates one in runs_folder() from the run's name. Throws InputError.
PreparedRun create_run(const std::optional<fs::path>& folder, RunPlan plan);

// Copies the checkpoint and the records up to it. Changes are checked as on a resume, but the seed may
// differ.
PreparedRun fork_run(const RunFolder& parent, const Checkpoint& checkpoint,
                     const std::optional<fs::path>& folder, RunPlan plan,
                     const std::vector<std::string>& assigned);

// Also cleans up after a crash, and adds to `warnings`. Throws InputError if another process holds the run's
// lock.
Descriptor lock_for_resume(const RunFolder& run, std::vector<Problem>& warnings);
// For a fork, the creation time of the original run.
std::time_t creation_time(const RunFolder& run);
// The models that the run began with.
PlannedModels pinned_models(const RunFolder& run);
// Checks the changes in `plan`, and then rolls back to the newest valid checkpoint. Data that has changed is
// refused, unless its setting is among `assigned`.
PreparedRun reopen_run(const RunFolder& run, Descriptor lock, RunPlan plan,
                       const std::vector<std::string>& assigned);

// For a live run whose settings change.
void store_config(const RunFolder& run, const Json& config);

// Adds to the manifest what only the ranks know, from the details of their first report.
void record_libraries(const RunFolder& run, const LaunchDetails& details);

}  // namespace reins
