// Chaining: the settings in which a finished run can stand, and new runs that start from one.
#pragma once

#include <QString>
#include <vector>

#include "app/backend/background.h"
#include "app/backend/host.h"
#include "schema/settings/settings.h"

namespace reins::app {

struct FinishedRun {
    QString folder;  // as a configuration names it: on another host, with "host:"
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

// These two answer later, if `context` still exists.
void ask_finished_run(const Host& host, QObject* context, const QString& folder,
                      const std::function<void(const FinishedRun&)>& done, const OnFailure& failed);
// Those that fit the setting, newest first.
void ask_finished_runs(const Host& host, QObject* context, const Setting& setting,
                       const std::function<void(const std::vector<FinishedRun>&)>& done);
std::vector<FollowUp> follow_ups(const FinishedRun& run);

}  // namespace reins::app
