// Pins a model when a run is planned, and gets that very model again later.
#pragma once

#include "contract/run_plan.h"
#include "hub/model_files.h"

namespace reins {

PlannedModel pin_model(const std::string& model, const std::string& revision, const ModelFiles& files);

// Throws InputError if a folder's files are no longer those that were pinned.
ModelFiles fetch_pinned(const PlannedModel& pinned, Fetch what, const DownloadProgress& progress = {});

}  // namespace reins
