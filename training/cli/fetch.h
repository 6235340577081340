// Fetches a planned model's files, with a progress bar for downloads.
#pragma once

#include "assets/models/planned_model.h"

namespace reins {

// The bar appears at the first download, and is cleared when the last copy of the callback is destroyed.
DownloadProgress download_bar();

// Errors are attributed to the setting `key`.
fs::path fetch_with_progress(const std::string& key, const PlannedModel& model,
                             Fetch what = Fetch::Everything);

}  // namespace reins
