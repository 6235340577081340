// The runs that wait for devices, and those that could not start, polled from `reins queue`.
#pragma once

#include <QTimer>
#include <map>
#include <vector>

#include "app/backend/host.h"

namespace reins::app {

struct QueuedRun {
    QString name;
    bool failed = false;
    QString reason;  // what it waits for, or why it failed
    Host host;
    QString sweep;
    bool has_run = false;  // its run failed after it had started, and so is also in RunList

    bool operator==(const QueuedRun&) const = default;
};

class RunQueue : public QObject {
    Q_OBJECT

public:
    explicit RunQueue(QObject* parent);

    // In queue order. A run that has started appears in RunList instead.
    const std::vector<QueuedRun>& entries() const { return entries_; }
    void refresh();
    void remove(const QString& name, const Host& host = {});
    // Whether to show that host's queue too.
    void follow_host(const Host& host, bool followed);

signals:
    void changed();
    void refused(const QString& message);

private:
    struct HostQueue {
        std::vector<QueuedRun> entries;
        QTimer timer;  // also the context object of this host's calls
        int polls = 0;
    };

    void poll(const Host& host);
    void merge_entries();

    std::map<QString, HostQueue> by_host_;
    std::vector<QueuedRun> entries_;
};

}  // namespace reins::app
