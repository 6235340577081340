// One download of a remote run or of its model, through `reins download`.
#pragma once

#include <QObject>
#include <QPointer>
#include <QProcess>

#include "app/backend/host.h"
#include "schema/replies/download_reply.h"

namespace reins::app {

// Destroying it ends the transfer, and keeps what has arrived for a later attempt.
class HostDownload : public QObject {
    Q_OBJECT

public:
    // `source` has the arguments that name the run or the model.
    HostDownload(Host host, QStringList source, QObject* parent);

    // With an empty `out`, a run goes among this machine's runs. After a failure, it continues.
    void start(const QString& out);
    // Ends the transfer, and deletes what has arrived.
    void cancel();
    bool is_running() const { return is_running_; }
    const DownloadUpdate& progress() const { return progress_; }

signals:
    void progressed();
    void finished(const QString& warnings);
    void failed(const QString& message);
    void cancelled();

private:
    void read_progress(const QByteArray& line);
    void discard();

    Host host_;
    QStringList source_;
    DownloadUpdate progress_;
    QPointer<QProcess> process_;
    bool is_running_ = false;
    bool is_cancelled_ = false;
};

}  // namespace reins::app
