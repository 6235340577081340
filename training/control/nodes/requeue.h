// Finds the run that a requeued Slurm job began, since Slurm reruns the batch script from its start. Used
// when `reins` starts all ranks itself.
#pragma once

#include <optional>
#include <string>

#include "schema/run/run_folder.h"

namespace reins {

// Does nothing outside a Slurm job.
void claim_for_slurm_job(const RunFolder& run);

// Looks in `out`, or without it among the user's runs. Empty unless this job was requeued.
std::optional<RunFolder> requeued_run(const std::optional<std::string>& out);

}  // namespace reins
