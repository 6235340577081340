// Hand-made series of metrics, and a summary of the alerts that they raise.
#pragma once

#include <functional>

#include "control/alerts/alert_monitor.h"
#include "schema/records/step_metrics.h"

namespace reins::test {

using MetricSeries = std::function<Json(int step)>;

inline StepMetrics at_step(int step, const MetricSeries& series) {
    Json metrics = series(step);
    metrics["step"] = step;
    return metrics_from_json(metrics);
}

// "kl_runaway@13 algorithm.kl.coef", for each
inline QString summary_of(const std::vector<Alert>& alerts) {
    QStringList each;
    for (const Alert& alert : alerts)
        each << QString::fromStdString(alert.name + "@" + std::to_string(alert.step) + " " + alert.setting);
    return each.join(", ");
}

// One value up to step 10, and another from step 11 on.
inline MetricSeries jump(const std::string& metric, double before, double after,
                         const Json& others = Json::object()) {
    return [=](int step) {
        Json metrics = others;
        metrics[metric] = step <= 10 ? before : after;
        return metrics;
    };
}

}  // namespace reins::test
