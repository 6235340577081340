// Reads one step's records, without reading the rest of the run.
#pragma once

#include <string>
#include <vector>

#include "schema/messages/replay_step.h"
#include "schema/records/step_metrics.h"
#include "schema/run/run_folder.h"

namespace reins {

// The lines of `step` in the metrics or the samples.
std::vector<std::string> lines_of_step(const RunFolder& run, Stream stream, int step);

// Throws InputError if the run has not recorded the step.
StepMetrics recorded_metrics(const RunFolder& run, int step);

// `config` is the step's. Throws InputError if a sample or its tokens are missing.
ReplayStep recorded_step(const RunFolder& run, const StepMetrics& metrics, Json config);

}  // namespace reins
