// Lets a run that has filled its disk still say so.
#pragma once

#include <optional>
#include <string>

#include "schema/run/run_folder.h"

namespace reins {

// Takes up room in the run's folder for its last event and status, until it is closed or the process ends.
// Empty if there is no room.
Descriptor reserve_room(const RunFolder& run, size_t ranks);

// Of an error's text, since a rank's errors arrive as nothing else.
bool tells_of_full_disk(const std::string& failure);
// Adds the way on to such a text, and leaves any other as it is. While a checkpoint fills the disk, any small
// write can be the first to fail, so the text also names `saving_step`'s checkpoint.
std::string with_disk_advice(std::string failure, std::optional<int> saving_step = std::nullopt);

}  // namespace reins
