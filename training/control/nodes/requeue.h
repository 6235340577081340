// Slurm runs a requeued batch script again from its start. Where `reins` starts all ranks itself, these find
// the run that the same command began.
#pragma once

#include <optional>
#include <string>

#include "schema/run/run_folder.h"

namespace reins {

// Does nothing outside a Slurm job.
void claim_for_slurm_job(const RunFolder& run);

// In the folder `out`, or with none among the user's runs. Empty unless this job was requeued.
std::optional<RunFolder> requeued_run(const std::optional<std::string>& out);

}  // namespace reins
