// Judges the ranks from what has been heard of them. It has no clock and no process, so tests can drive it.
#pragma once

#include <optional>
#include <vector>

#include "base/process/crash_record.h"
#include "schema/config/config.h"
#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins {

struct RankSigns {
    Heartbeat beat;
    bool has_spoken = false;
    bool has_reported = false;  // on the current order
    // In seconds on a steady clock.
    double heard = 0;
    double progressed = 0;
    std::optional<double> ended;

    std::optional<RankFailure> failure;
    std::optional<int> exit_status;    // as waitpid() gives it
    std::string stack;                 // where it last stood still
    std::optional<Crash> crash;        // known before the process is gone
    std::optional<double> terminated;  // when it was sent SIGTERM, which it has not obeyed yet
    std::optional<double> wrote;  // the last progress of a checkpoint that it is writing in the background
    bool has_saved = false;       // its part of the last checkpoint that was ordered
};

struct Verdict {
    std::vector<RankState> states;
    std::optional<Diagnosis> diagnosis;  // without the log
    bool fatal = false;
    bool refused = false;  // fatal, and the user's input is at fault
};

Verdict judge_ranks(const std::vector<RankSigns>& ranks, const HealthConfig& config, double now);

// Whether each rank has written its part of a checkpoint, or is still getting on with it. A rank whose
// training has failed writes on.
bool can_finish_save(const std::vector<RankSigns>& ranks, const HealthConfig& config, double now);

}  // namespace reins
