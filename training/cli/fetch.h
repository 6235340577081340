// Gets a planned model's files, with a progress bar for what is downloaded.
#pragma once

#include "hub/planned_model.h"

namespace reins {

// Problems are put down to `key`.
fs::path fetch_with_progress(const std::string& key, const PlannedModel& model,
                             Fetch what = Fetch::Everything);

}  // namespace reins
