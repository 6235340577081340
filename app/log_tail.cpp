#include "app/log_tail.h"

#include <QFile>

#include "app/background.h"
#include "contract/run_folder.h"

namespace reins::app {
namespace {

QString read_log_end(const fs::path& path) {
    constexpr qint64 window = 65536;
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly)) return {};
    if (file.size() <= window) return QString::fromUtf8(file.readAll());
    file.seek(file.size() - window);
    const QByteArray end = file.read(window);
    return QString("… the start is in %1\n").arg(file.fileName()) +
           QString::fromUtf8(end.mid(end.indexOf('\n') + 1));
}

}  // namespace

LogTail::LogTail(QString run_folder, QObject* parent) : QObject(parent), run_folder_(std::move(run_folder)) {
    timer_.setSingleShot(true);
    connect(&timer_, &QTimer::timeout, this, &LogTail::read);
}

void LogTail::follow(std::optional<int> rank) {
    if (rank == rank_) return;
    rank_ = rank;
    text_.reset();
    read();
}

void LogTail::read() {
    if (!rank_) return;
    in_background(
        this,
        [folder = run_folder_.toStdString(), rank = *rank_] {
            return read_log_end(RunFolder(folder).rank_log(rank));
        },
        [this, rank = rank_](const QString& text) {
            if (rank != rank_) return;
            timer_.start(1000);
            if (std::exchange(text_, text) != text) emit changed(text);
        });
}

}  // namespace reins::app
