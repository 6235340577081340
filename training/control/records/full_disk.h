// Lets a run that has filled its disk still record that.
#pragma once

#include <optional>
#include <string>

#include "schema/run/run_folder.h"

namespace reins {

// Reserves disk space in the run's folder for its last event and status, until the descriptor is closed or
// the process ends. Empty if there is no space.
Descriptor reserve_disk_space(const RunFolder& run, size_t ranks);

// Tests an error message, since a rank's errors arrive only as text.
bool is_disk_full_error(const std::string& failure);
// Adds a fix to a disk-full message, and leaves any other message unchanged. While a checkpoint fills the
// disk, any small write can be the first to fail, so the advice also names the checkpoint of `saving_step`.
std::string with_disk_advice(std::string failure, std::optional<int> saving_step = std::nullopt);

}  // namespace reins
