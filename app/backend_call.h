// One run of the `reins` program, which is the window's only door to the backend.
#pragma once

#include <QProcess>
#include <functional>

namespace reins::app {

struct BackendReply {
    int status = -1;  // -1 if it crashed or could not be started
    QString output;
    QString errors;  // never empty after a failure
};

// Deletes itself after the reply. Deleted before, it ends the program and gives no reply.
class BackendCall : public QObject {
    Q_OBJECT

public:
    BackendCall(QObject* parent, const QStringList& arguments, std::function<void(const BackendReply&)> done);
    ~BackendCall() override;

private:
    void finish(BackendReply reply);

    QProcess* process_;
    std::function<void(const BackendReply&)> done_;
};

}  // namespace reins::app
