// Keeps the event files in a run's tensorboard/ in sync with its metrics.jsonl.
#pragma once

#include <optional>
#include <string>

#include "schema/records/step_metrics.h"
#include "schema/run/run_folder.h"

namespace reins {

// The files are a copy, so a failed write never ends a run: the next call catches up.
class TensorBoardLog {
public:
    explicit TensorBoardLog(const RunFolder& run) : run_(run) {}

    // Drops the steps that metrics.jsonl no longer has, adds the missing ones, and begins a new file. Both
    // methods return an error message if they fail.
    std::optional<std::string> sync_with_metrics();
    // Call after the step's line has been appended to metrics.jsonl.
    std::optional<std::string> add(const StepMetrics& metrics);

private:
    const RunFolder& run_;
    fs::path name_;
    Descriptor file_;  // empty while the files are out of sync
};

}  // namespace reins
