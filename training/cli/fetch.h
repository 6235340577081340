// Gets a planned model's files, with a progress bar for what is downloaded.
#pragma once

#include "assets/models/planned_model.h"

namespace reins {

// The bar is made at the first download, and ends with the last copy of this.
DownloadProgress download_bar();

// Problems are put down to `key`.
fs::path fetch_with_progress(const std::string& key, const PlannedModel& model,
                             Fetch what = Fetch::Everything);

}  // namespace reins
