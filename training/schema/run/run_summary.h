// What a list shows of a run, and the name and notes that the user has given it.
#pragma once

#include <string>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

// Kept in label.json. The folder keeps its name, since processes and other runs know the run by that.
struct RunLabel {
    std::string title;  // empty if the run has not been renamed
    std::string notes;
};

// Throws InputError if the file is damaged.
RunLabel read_label(const RunFolder& run);
void write_label(const RunFolder& run, const RunLabel& label);

struct RunSummary {
    std::string folder;
    Status status;
    RunLabel label;
    // The course of the reward, or of the loss where there is none: up to 24 means, NaN where not finite.
    std::vector<double> sparkline;
    bool elsewhere = false;  // than in the runs folder
};

// It reads at most 100 kB of the records, however long the run. One that cannot be read counts as failed,
// with the reason as its diagnosis.
RunSummary summarize(const RunFolder& run);
// Of known_runs(), oldest first.
std::vector<RunSummary> summarize_known_runs();

// An entry of `reins list --json`.
Json to_json(const RunSummary& summary);
// Throws Json::exception on a wrong type.
RunSummary summary_from_json(const Json& json);

}  // namespace reins
