// Chaining runs: the settings that accept a finished run, and new runs that start from it.
#pragma once

#include <QString>
#include <vector>

#include "app/backend/background.h"
#include "app/backend/host.h"
#include "schema/replies/picker_replies.h"
#include "schema/settings/settings.h"

namespace reins::app {

struct FollowUp {
    QString title;
    Json document;  // a partial configuration
};

// Both requests are asynchronous, and call back only if `context` still exists. Paths are as written in a
// configuration: prefixed with "host:" on a remote host.
void request_finished_run(const Host& host, QObject* context, const QString& folder,
                          const std::function<void(const FinishedRun&)>& done, const OnFailure& failed);
// The runs that the setting accepts, newest first.
void request_finished_runs(const Host& host, QObject* context, const Setting& setting,
                           const std::function<void(const std::vector<FinishedRun>&)>& done);
// The same for the runs that are queued or still training, which only a queued run can start from.
void request_pending_runs(const Host& host, QObject* context, const Setting& setting,
                          const std::function<void(const std::vector<FinishedRun>&)>& done);
// `config` is the run's own. Each new run keeps its data, rewards and system prompt, if its algorithm can use
// them.
std::vector<FollowUp> follow_ups(const FinishedRun& run, const Json& config);

}  // namespace reins::app
