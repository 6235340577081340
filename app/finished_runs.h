// Chaining: the settings in which a finished run can stand, and new runs that start from one.
#pragma once

#include <QString>
#include <vector>

#include "contract/settings.h"

namespace reins::app {

struct FinishedRun {
    QString folder;
    std::string algorithm;
    std::string model;  // that it started from
    bool has_adapter = false;
    bool is_decoder = true;

    QString name() const { return folder.section('/', -1); }
    bool fits(const Setting& setting) const;
};

struct FollowUp {
    QString title;
    Json document;  // what is known of its configuration
};

// These two read files. The first throws.
FinishedRun read_finished_run(const QString& folder);
// Newest first.
std::vector<FinishedRun> finished_runs_for(const Setting& setting);
std::vector<FollowUp> follow_ups(const FinishedRun& run);

}  // namespace reins::app
