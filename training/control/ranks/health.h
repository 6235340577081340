// Diagnoses the ranks from their messages. It uses no clock and no process, so tests can drive it.
#pragma once

#include <optional>
#include <vector>

#include "base/process/crash_record.h"
#include "schema/config/config.h"
#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins {

struct RankObservation {
    Heartbeat heartbeat;
    bool has_sent_message = false;
    bool has_reported = false;  // on the current command
    // In seconds on a steady clock.
    double last_message = 0;
    double last_progress = 0;
    std::optional<double> ended;

    std::optional<RankFailure> failure;
    std::optional<int> exit_status;    // from waitpid()
    std::string stack;                 // the stack trace of its last stall
    std::optional<Crash> crash;        // known before the process is gone
    std::optional<double> terminated;  // when it received a SIGTERM that it has not acted on yet
    std::optional<double>
        last_save_progress;  // the last progress of a checkpoint that it is writing in the background
    bool has_saved = false;  // it has written its shard of the last requested checkpoint
};

struct HealthVerdict {
    std::vector<RankState> states;
    std::optional<Diagnosis> diagnosis;  // without the log
    bool fatal = false;
};

// Without `keeps_logs`, a diagnosis does not point to the rank's log file.
HealthVerdict diagnose_ranks(const std::vector<RankObservation>& ranks, const HealthConfig& config,
                             double now, bool keeps_logs = true);

// Whether each rank has written its checkpoint shard or is still making progress on it. A rank whose training
// has failed keeps writing.
bool can_finish_save(const std::vector<RankObservation>& ranks, const HealthConfig& config, double now);

}  // namespace reins
