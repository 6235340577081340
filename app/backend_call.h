// One run of the `reins` program, which is the window's only door to the backend.
#pragma once

#include <QEventLoopLocker>
#include <QPointer>
#include <QProcess>
#include <functional>

namespace reins::app {

struct BackendReply {
    int status = -1;  // -1 if it crashed or could not be started
    QString output;
    QString errors;  // never empty after a failure
};

// Sees the process before it starts, to read its lines as they come or to write to it.
using ProcessHook = std::function<void(QProcess&)>;

// Deletes itself when the program has ended, and replies if `context` still exists. A command that only asks
// ends with its context. One that changes a run or the queue is seen through, also after the last window has
// closed.
class BackendCall : public QObject {
    Q_OBJECT

public:
    BackendCall(QObject* context, const QStringList& arguments, std::function<void(const BackendReply&)> done,
                const ProcessHook& hook = {});

private:
    void finish(BackendReply reply);

    QPointer<QObject> context_;
    QEventLoopLocker keeps_running_;
    QProcess* process_;
    std::function<void(const BackendReply&)> done_;
};

}  // namespace reins::app
