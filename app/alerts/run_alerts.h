// The alerts of the run that the window shows, oldest first.
#pragma once

#include <QObject>
#include <vector>

#include "app/run/run_records.h"

namespace reins::app {

class AttachedRun;

// "KL is running away"
QString alert_headline(const RunEvent& alert);

// They are among the run's events. For a job that Reins only watches, `reins alerts` finds them, and they are
// added to its events here. Those of steps that a resume went back over are left out, until `reins alerts`
// finds them in the steps that were done again: the log does not tell an alert twice.
class RunAlerts : public QObject {
    Q_OBJECT

public:
    // Before the run has read its first record.
    RunAlerts(AttachedRun& run, QObject* parent);

    const std::vector<RunEvent>& all() const { return alerts_; }

signals:
    void changed();

private:
    void take_events(int first_row, int last_row);
    void start_over();
    void follow_again();
    void follow_records();
    void take_found(const RunEvent& alert);

    AttachedRun& run_;
    std::vector<RunEvent> alerts_;
    std::vector<RunEvent> overtaken_;
    QObject* following_ = nullptr;  // the context of the call
};

}  // namespace reins::app
