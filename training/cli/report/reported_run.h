// What a report shows of one run. It crosses SSH as JSON, so one report can hold runs of several hosts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/run/run_summary.h"

namespace reins {

struct ReportedCurve {
    std::vector<int> steps;
    std::vector<double> values;
};

struct ReportedAlert {
    int step = 0;
    std::string text;
};

struct ReportedResponse {
    int step = 0;
    std::string text;
    std::optional<double> reward;
};

struct ReportedPrompt {
    std::string prompt;
    std::vector<ReportedResponse> responses;
};

// Leaves out the run's notes and folder, and writes the home folder as ~, since a report is for other people.
struct ReportedRun {
    std::string name;
    std::string state;
    int step = 0;
    std::string origin;            // "gsm8k-2 at step 40", for a fork
    ByName<std::string> settings;  // by dotted key, without those that are null
    ByName<ReportedCurve> curves;  // by metric; a long one keeps the extremes of each range of steps
    std::optional<LastEvaluation> eval;
    std::vector<ReportedAlert> alerts;
    bool shows_eval_prompts = false;  // otherwise `prompts` has the last step's best and worst samples
    std::vector<ReportedPrompt> prompts;
    std::vector<ReportedAlert> changes;  // of settings, during the run
    bool is_private = false;             // other users cannot read the run
};
REINS_REPLY(ReportedRun);

// With a checkpoint, the run as it was at that step. Throws InputError.
ReportedRun read_reported_run(const RunFolder& run, std::optional<int> checkpoint);

}  // namespace reins
