// Deletes a checkpoint on the user's request, without endangering a live run or surprising a queued one.
#pragma once

#include <string>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

// The waiting entries that will start from the checkpoint.
std::vector<std::string> queued_users_of(const RunFolder& run, int step);

// One sentence for each thing that is lost besides the checkpoint. Throws InputError if the checkpoint is
// pinned, or is the last one of a live run. Runs that have started from it have their own copy.
std::vector<std::string> deletion_consequences(const RunFolder& run, int step);

// Throws InputError if a live run could need the checkpoint to recover, or another command is reading it.
void delete_checkpoint_safely(const RunFolder& run, int step);

// The event that tells a run's readers that the checkpoint of `deleted` is gone.
Json deletion_event(int step, int deleted);

}  // namespace reins
