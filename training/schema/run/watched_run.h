// A run that another trainer writes through the reins-watch package. It has heartbeats, and no supervisor.
#pragma once

#include <string>

#include "schema/run/run_folder.h"

namespace reins {

// Adds the ranks to the stored status, and finds from their heartbeats whether the job lives and who is at
// fault.
Status with_heartbeats(const RunFolder& run, Status stored);

// "Reins only watches this run: TRL's GRPOTrainer trains it and keeps its checkpoints."
std::string why_only_watched(const Status& status);
// For a command that needs a supervisor or a checkpoint. Throws InputError if the run is a watched one.
void refuse_if_watched(const RunFolder& run);

}  // namespace reins
