// What the run list shows for a run, and the title, notes and tags that the user has given it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"
#include "schema/run/evaluation.h"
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
// Like write_label(), but throws InputError if the folder cannot be written.
void store_label(const RunFolder& run, const RunLabel& label);
// The run's title, or else its folder's name.
std::string display_name(const RunFolder& run);

struct ForkOrigin {
    std::string run;  // the parent's folder at the time
    int step = 0;
};
REINS_REPLY(ForkOrigin);

// An entry of `reins list --json`.
struct RunSummary {
    std::string folder;
    Status status;
    RunLabel label;
    // The reward curve, or the loss curve if there is no reward: up to 24 means, NaN where not finite.
    std::vector<double> sparkline;
    bool elsewhere = false;  // the run is outside runs_folder()
    std::string model;
    Json settings;  // config.json
    std::optional<LastEvaluation> eval;
    std::optional<ForkOrigin> parent;
    double created = 0;  // seconds since 1970
    std::string error;   // why the folder cannot be read as a run
    bool is_run = true;  // false for any other folder in runs_folder()
};
REINS_REPLY(RunSummary);

// Reads a bounded part of the records, however long the run. An unreadable run counts as failed, with the
// error as its diagnosis.
RunSummary summarize(const RunFolder& run);
// Changes whenever the run's files or its lock do. Opens only the lock.
std::string summary_stamp(const RunFolder& run);
// Whether the summary stays right for as long as summary_stamp() does not change.
bool is_settled(const RunSummary& summary);
// known_runs(), and the folders in runs_folder() that hold no run.
std::vector<RunFolder> listed_folders();
// Summarizes listed_folders(), oldest first.
std::vector<RunSummary> summarize_known_runs();

}  // namespace reins
