// Turns a run's metrics, step by step, into alerts: each once, when its sign has lasted.
#pragma once

#include "control/alerts/alert.h"
#include "control/alerts/alert_settings.h"
#include "control/alerts/trace.h"

namespace reins {

class AlertWatch {
public:
    explicit AlertWatch(const Json& config);

    // One line of metrics.jsonl, with its sample_figures(). A step that is not past the last is ignored.
    std::vector<Alert> add_step(const Json& metrics);
    // For a step of the past. Only what is `recorded` for that step counts as said, so a sign that nobody was
    // told of is raised at the next new step.
    void recall_step(const Json& metrics, const std::vector<Alert>& recorded);
    // Later steps are not compared with earlier ones, as after a change of the rewards.
    void start_afresh() { traces_ = {}; }

    bool applies() const { return settings_.applies; }

private:
    struct RuleState {
        int shown = 0;  // steps in a row with the sign
        int quiet = 0;  // and without it
        int times_raised = 0;
        bool stands = false;
    };

    std::vector<Alert> due_alerts(const Json& metrics);
    void mark_as_said(const Alert& alert);

    AlertSettings settings_;
    Traces traces_;
    int step_ = -1;
    std::map<std::string, RuleState> states_;
};

}  // namespace reins
