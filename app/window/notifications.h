// Tells the desktop when a run of the list ends or fails.
#pragma once

#include <QObject>
#include <map>

#include "app/window/run_list.h"

namespace reins::app {

// By org.freedesktop.Notifications, off the UI thread. A desktop that has none is no fault.
class EndNotices : public QObject {
    Q_OBJECT

public:
    // An empty `bus_address` means the user's session bus.
    EndNotices(RunList& runs, QString bus_address, QObject* parent = nullptr);

signals:
    void run_ended();

private:
    void look();

    RunList& runs_;
    QString bus_address_;
    double since_;
    // By host and folder: the start of which the end is known, or a negative number while the run is live.
    std::map<std::pair<QString, QString>, double> ended_starts_;
};

}  // namespace reins::app
