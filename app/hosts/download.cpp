#include "app/hosts/download.h"

#include "app/backend/backend_call.h"
#include "app/backend/background.h"

namespace reins::app {

HostDownload::HostDownload(Host host, QStringList source, QObject* parent)
    : QObject(parent), host_(std::move(host)), source_(std::move(source)) {}

void HostDownload::start(const QString& out) {
    is_running_ = true;
    progress_.state = DownloadState::Preparing;
    QStringList arguments = {"download", "--json"};
    if (!out.isEmpty()) arguments << "--out=" + out;
    const auto on_exit = [this](const BackendReply& reply) {
        is_running_ = false;
        for (const QByteArray& line : reply.output.toUtf8().split('\n')) read_progress(line);
        if (progress_.state == DownloadState::Done) {
            emit finished(reply.status == 0 ? reply.errors : QString());
        } else if (is_cancelled_) {
            discard();
        } else {
            emit failed(reply.reason());
        }
    };
    new BackendCall(host_, this, arguments + source_, on_exit, [this](QProcess& process) {
        process_ = &process;
        process.setStandardInputFile(QProcess::nullDevice());
        connect(&process, &QProcess::readyReadStandardOutput, this, [this] {
            while (process_->canReadLine()) read_progress(process_->readLine());
            emit progressed();
        });
    });
    emit progressed();
}

void HostDownload::read_progress(const QByteArray& line) {
    std::optional<DownloadUpdate> update = parse_reply<DownloadUpdate>(line.toStdString());
    if (!update) return;
    if (update->partial.empty()) update->partial = progress_.partial;  // an earlier attempt's
    progress_ = std::move(*update);
}

void HostDownload::cancel() {
    if (std::exchange(is_cancelled_, true)) return;
    is_running_ ? process_->kill() : discard();
}

void HostDownload::discard() {
    in_background(
        this,
        [partial = progress_.partial] {
            std::error_code ignored;
            return partial.empty() ? 0 : fs::remove_all(partial, ignored);
        },
        [this](uintmax_t) { emit cancelled(); });
}

}  // namespace reins::app
