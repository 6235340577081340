// The runs that wait for devices, and those that could not start, polled from `reins queue`.
#pragma once

#include <QTimer>
#include <vector>

namespace reins::app {

struct QueuedRun {
    QString name;
    bool failed = false;
    QString reason;  // what it waits for, or why it failed

    bool operator==(const QueuedRun&) const = default;
};

class RunQueue : public QObject {
    Q_OBJECT

public:
    explicit RunQueue(QObject* parent);

    // In their order. One that has started is in the list of runs instead.
    const std::vector<QueuedRun>& entries() const { return entries_; }
    void refresh();
    void remove(const QString& name);

signals:
    void changed();
    void refused(const QString& message);

private:
    std::vector<QueuedRun> entries_;
    QTimer timer_;
    int polls_ = 0;
};

}  // namespace reins::app
