// Parses lines of metrics.jsonl into columns, fast enough for a million values.
#pragma once

#include <string_view>

#include "app/run/run_records.h"

namespace reins::app {

// Returns false and leaves the batch unchanged if the line is not an object with a step.
bool add_metrics_line(RecordBatch& batch, std::string_view record);

}  // namespace reins::app
