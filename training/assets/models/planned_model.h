// Pins a model when a run is planned, and fetches exactly that model later.
#pragma once

#include "assets/models/model_files.h"
#include "schema/run/run_plan.h"

namespace reins {

PlannedModel pin_model(const std::string& model, const std::string& revision, const ModelFiles& files);

// Throws InputError if a folder's files are no longer those that were pinned.
ModelFiles fetch_pinned(const PlannedModel& pinned, Fetch what, const DownloadProgress& progress = {});

// The folder with the policy's tokenizer: the starting adapter's folder if it has one, otherwise the model's.
fs::path fetch_policy_tokenizer(const PlannedModels& models);

}  // namespace reins
