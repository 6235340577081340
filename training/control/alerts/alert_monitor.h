// Turns a run's metrics into alerts, step by step. An alert is raised once, when its symptom has persisted.
#pragma once

#include "control/alerts/alert.h"
#include "control/alerts/alert_settings.h"
#include "control/alerts/trace.h"
#include "schema/run/weight_changes.h"

namespace reins {

class AlertMonitor {
public:
    explicit AlertMonitor(const Json& config);

    // Accepts one line of metrics.jsonl, after add_sample_metrics(). A step that was already seen is ignored.
    std::vector<Alert> add_step(const StepMetrics& metrics);
    // Replays a past step. Only the alerts `recorded` for that step count as raised, so a symptom that was
    // never reported is raised at the next new step.
    void restore_step(const StepMetrics& metrics, const std::vector<Alert>& recorded);
    // Stops comparing later steps with earlier ones, for example after the rewards have changed.
    void reset_history() { traces_ = {}; }
    // Each step is judged by its own weights, and rewards are never compared across a change of weights.
    void set_weight_changes(std::vector<WeightChange> changes) { weight_changes_ = std::move(changes); }

    bool applies() const { return settings_.applies; }

private:
    struct RuleState {
        int symptom_steps = 0;  // consecutive steps with the symptom
        int quiet_steps = 0;    // consecutive steps without it
        int times_raised = 0;
        bool is_active = false;
    };

    std::vector<Alert> due_alerts(const StepMetrics& metrics);
    void mark_raised(const Alert& alert);

    AlertSettings settings_;
    std::vector<WeightChange> weight_changes_;
    MetricTraces traces_;
    int step_ = -1;
    std::map<std::string, RuleState> states_;
};

}  // namespace reins
