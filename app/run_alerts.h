// The alerts of the run that the window shows, oldest first.
#pragma once

#include <QObject>
#include <vector>

#include "app/run_records.h"

namespace reins::app {

class AttachedRun;

// "KL is running away"
QString alert_headline(const RunEvent& alert);

// They are among the run's events. For a job that Reins only watches, `reins alerts` finds them, and they are
// added to its events here.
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
    void follow_watched_job();

    AttachedRun& run_;
    std::vector<RunEvent> alerts_;
    QObject* following_ = nullptr;  // the context of the call
};

}  // namespace reins::app
