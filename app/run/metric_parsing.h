// From a line of metrics.jsonl to columns, quickly enough for a million values.
#pragma once

#include <string_view>

#include "app/run/run_records.h"

namespace reins::app {

// False, and the batch is as it was, if the text is not an object with a step.
bool add_metrics_line(RecordBatch& batch, std::string_view record);

}  // namespace reins::app
