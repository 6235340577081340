// Feeds a run's stored records to an AlertMonitor: after a resume, and for `reins alerts`.
#pragma once

#include <deque>
#include <set>

#include "base/json/json_lines.h"
#include "control/alerts/alert_monitor.h"
#include "schema/records/sample_batch.h"

namespace reins {

// The steps after which the run continued with different rewards, data or generation settings.
std::set<int> history_resets(const RunFolder& run);

// The monitor's state after the run's last step. Reads no samples.
AlertMonitor restore_monitor(const RunFolder& run, const Json& config);

// Computes alerts from the first step on, and follows a run that grows or is rolled back.
class AlertReplay {
public:
    // `assignments` are "KEY=VALUE" overrides of the run's configuration.
    AlertReplay(RunFolder run, std::vector<std::string> assignments);

    // Returns the alerts of the steps written since the last call. No alert is returned twice.
    std::vector<Alert> catch_up();
    int last_step() const { return cursor_.last_step; }
    int64_t damaged_lines() const { return cursor_.damaged_lines; }

private:
    // The progress of one read through the records.
    struct Cursor {
        AlertMonitor monitor;
        FileLine last_metrics;
        int last_step = 0;
        int64_t samples_offset = 0;
        std::deque<SampleSummary> samples_ahead;
        int64_t damaged_lines = 0;
    };

    Cursor new_cursor() const;
    bool was_rolled_back() const;
    std::vector<SampleSummary> take_samples(int step);

    RunFolder run_;
    std::vector<std::string> assignments_;
    Cursor cursor_;
    std::vector<Alert> reported_;
};

}  // namespace reins
