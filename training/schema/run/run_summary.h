// What the run list shows for a run, and the title and notes that the user has given it.
#pragma once

#include <string>
#include <vector>

#include "schema/replies/reply.h"
#include "schema/run/run_folder.h"

namespace reins {

// Stored in label.json. The folder keeps its name, since processes and other runs refer to the run by it.
struct RunLabel {
    std::string title;  // empty if the run has not been renamed
    std::string notes;
    std::vector<std::string> tags;
    std::string sweep;  // the name of the run's sweep, or empty
};

// Throws InputError if the file is damaged.
RunLabel read_label(const RunFolder& run);
void write_label(const RunFolder& run, const RunLabel& label);

// An entry of `reins list --json`.
struct RunSummary {
    std::string folder;
    Status status;
    RunLabel label;
    // The reward curve, or the loss curve if there is no reward: up to 24 means, NaN where not finite.
    std::vector<double> sparkline;
    bool elsewhere = false;  // the run is outside runs_folder()
};
REINS_REPLY(RunSummary);

// Reads at most 100 kB of the records, however long the run. An unreadable run counts as failed, with the
// error as its diagnosis.
RunSummary summarize(const RunFolder& run);
// Summarizes known_runs(), oldest first.
std::vector<RunSummary> summarize_known_runs();

}  // namespace reins
