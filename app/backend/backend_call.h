// One run of the `reins` program, which is the window's only door to the backend.
#pragma once

#include <QEventLoopLocker>
#include <QPointer>
#include <QProcess>
#include <functional>
#include <optional>

#include "app/backend/host.h"
#include "schema/hosts/hosts.h"

namespace reins::app {

struct BackendReply {
    int status = -1;  // -1 if it crashed or could not be started
    QString output;
    QString errors;  // never empty after a failure

    // `errors` without the labels that are meant for a terminal.
    QString reason() const;
    // The host did not answer, or the link dropped. Trying again later may help.
    bool is_unreachable() const { return status == kHostUnreachable; }
    // The host cannot be used until the user mends something, such as a key. Do not try again unasked.
    bool is_shut_out() const { return status == kHostUnusable; }
};

// Starts `reins ARGUMENTS` on the host, in a process that the caller owns. Its input, output and exit status
// are those of the command, wherever it runs, and killing it ends a command that only asks.
void start_backend(QProcess& process, const Host& host, const QStringList& arguments);

// Sees the process before it starts, to read its lines as they come or to write to it.
using ProcessHook = std::function<void(QProcess&)>;

// Deletes itself when the program has ended, and replies if `context` still exists. A command that only asks
// ends with its context. One that changes a run or the queue is seen through, also after the last window has
// closed.
class BackendCall : public QObject {
    Q_OBJECT

public:
    BackendCall(const Host& host, QObject* context, const QStringList& arguments,
                std::function<void(const BackendReply&)> done, const ProcessHook& hook = {});
    // On this machine.
    BackendCall(QObject* context, const QStringList& arguments, std::function<void(const BackendReply&)> done,
                const ProcessHook& hook = {})
        : BackendCall(Host(), context, arguments, std::move(done), hook) {}
    ~BackendCall() override;

private:
    void finish(BackendReply reply);

    QString command_;
    QPointer<QObject> context_;
    std::optional<QEventLoopLocker> keeps_running_;
    QProcess* process_;
    std::function<void(const BackendReply&)> done_;
};

}  // namespace reins::app
