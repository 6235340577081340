// Feeds a run's stored records to an AlertWatch: after a resume, and for `reins alerts`.
#pragma once

#include <deque>
#include <set>

#include "base/json/json_lines.h"
#include "control/alerts/alert_monitor.h"

namespace reins {

// The steps after which the run went on with other rewards or another way to generate.
std::set<int> fresh_starts(const RunFolder& run);

// The watch as it stood after the run's last step. It reads no sample.
AlertWatch recalled_watch(const RunFolder& run, const Json& config);

// Computes alerts from the first step on, and follows a run that grows or goes back.
class AlertReplay {
public:
    // `assignments` are "KEY=VALUE", over the run's own configuration.
    AlertReplay(RunFolder run, std::vector<std::string> assignments);

    // Those of the steps that have been written since the last call. None comes twice.
    std::vector<Alert> catch_up();
    int last_step() const { return pass_.last_step; }
    int64_t damaged_lines() const { return pass_.damaged_lines; }

private:
    // One reading of the records from their start.
    struct Pass {
        AlertWatch watch;
        FileLine last_metrics;
        int last_step = 0;
        int64_t samples_offset = 0;
        std::deque<SampleRecord> samples_ahead;
        int64_t damaged_lines = 0;
    };

    Pass new_pass() const;
    bool was_cut_back() const;
    std::vector<SampleRecord> take_samples(int step);

    RunFolder run_;
    std::vector<std::string> assignments_;
    Pass pass_;
    std::vector<Alert> told_;
};

}  // namespace reins
