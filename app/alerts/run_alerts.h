// The alerts of the run that the window shows, oldest first.
#pragma once

#include <QObject>
#include <vector>

#include "app/run/run_records.h"

namespace reins::app {

class AttachedRun;

// The alert's first clause, such as "KL is running away".
QString alert_headline(const RunEvent& alert);

// Higher for an alert that says more about why a run went wrong. 0 for an unknown rule.
int alert_importance(const RunEvent& alert);

// Alerts are among the run's events. For a job that Reins only watches, `reins alerts` finds them and this
// class adds them to the events. Alerts of steps that a resume rolled back are hidden until `reins alerts`
// finds them in the repeated steps, because the event log never records an alert twice.
class RunAlerts : public QObject {
    Q_OBJECT

public:
    // Construct it before the run has read its first record.
    RunAlerts(AttachedRun& run, QObject* parent);

    const std::vector<RunEvent>& all() const { return alerts_; }

signals:
    void changed();

private:
    void on_events_inserted(int first_row, int last_row);
    void reset();
    void restart_following();
    void start_following();
    void on_alert_found(const RunEvent& alert);

    AttachedRun& run_;
    std::vector<RunEvent> alerts_;
    std::vector<RunEvent> rolled_back_;
    QObject* following_ = nullptr;  // context object of the `reins alerts` call
};

}  // namespace reins::app
