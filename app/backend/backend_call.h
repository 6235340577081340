// One invocation of the `reins` program, the window's only interface to the backend.
#pragma once

#include <QEventLoopLocker>
#include <QPointer>
#include <QProcess>
#include <functional>
#include <optional>
#include <vector>

#include "app/backend/host.h"
#include "schema/hosts/hosts.h"
#include "schema/replies/reply.h"

namespace reins::app {

struct BackendReply {
    int status = -1;  // -1 if it crashed or could not be started
    QString output;
    QString errors;  // never empty after a failure

    // `errors` without the "error: " prefixes meant for a terminal.
    QString reason() const;
    // The output as one of the types in schema/replies. If that is empty, why_unreadable() says why.
    template <typename Reply>
    std::optional<Reply> read() const {
        return parse_reply<Reply>(output.toStdString());
    }
    QString why_unreadable() const;
    // The host did not answer, or the connection dropped. A later retry may help.
    bool is_unreachable() const { return status == kHostUnreachable; }
    // The user must fix something first, such as an SSH key. Do not retry automatically.
    bool is_host_unusable() const { return status == kHostUnusable; }
};

// Starts `reins ARGUMENTS` on the host, in a process that the caller owns. Its input, output and exit status
// are those of the command, wherever it runs. Killing the process ends a read-only command.
void start_backend(QProcess& process, const Host& host, const QStringList& arguments);

// `flag` with the comma-separated numbers, repeated so that no argument exceeds the system's limit.
QStringList list_arguments(const QString& flag, const std::vector<int64_t>& numbers);

// Receives the process before it starts, to stream its output or write to its input.
using ProcessHook = std::function<void(QProcess&)>;

// Deletes itself when the program exits, and calls `done` if `context` still exists. A read-only command is
// killed when its context is destroyed. A command that changes a run or the queue runs to completion, even
// after the last window has closed.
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
