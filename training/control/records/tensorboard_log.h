// Keeps the event files in a run's tensorboard/ equal to its metrics.jsonl.
#pragma once

#include <optional>
#include <string>

#include "schema/run/run_folder.h"

namespace reins {

// The files are a copy, so failing to write them never ends a run: the next try makes up for it.
class TensorBoardLog {
public:
    explicit TensorBoardLog(const RunFolder& run) : run_(run) {}

    // Cuts off the steps that metrics.jsonl no longer has, adds those that only it has, and begins a new
    // file. Both return why they failed, if they did.
    std::optional<std::string> match_metrics();
    // After the step's line has gone into metrics.jsonl.
    std::optional<std::string> add(const Json& metrics);

private:
    const RunFolder& run_;
    fs::path name_;
    Descriptor file_;  // empty while the files do not match
};

}  // namespace reins
