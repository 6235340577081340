// Sends a desktop notification when a listed run ends or fails.
#pragma once

#include <QObject>
#include <map>

#include "app/window/run_list.h"

namespace reins::app {

// Uses org.freedesktop.Notifications, off the UI thread. A desktop without that service is not an error.
class RunEndNotifier : public QObject {
    Q_OBJECT

public:
    // An empty `bus_address` means the user's session bus.
    RunEndNotifier(RunList& runs, QString bus_address, QObject* parent = nullptr);

signals:
    void run_ended();

private:
    void check_runs();

    RunList& runs_;
    QString bus_address_;
    double since_;
    // By host and folder: the start time of the attempt already seen to end, or -1 while the run is live.
    std::map<std::pair<QString, QString>, double> ended_starts_;
};

}  // namespace reins::app
