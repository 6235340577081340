// A run that another trainer writes through the reins-watch package. It has heartbeats, and no supervisor.
#pragma once

#include <string>

#include "schema/run/run_folder.h"

namespace reins {

// Adds the ranks to the stored status. Their heartbeats show whether the job is alive, and which rank caused
// a failure.
Status with_heartbeats(const RunFolder& run, Status stored);

// "Reins only watches this run: TRL's GRPOTrainer trains it and keeps its checkpoints."
std::string why_only_watched(const Status& status);
// For commands that need a supervisor or a checkpoint. Throws InputError if Reins only watches the run.
void refuse_if_watched(const RunFolder& run);

}  // namespace reins
