#include "app/samples/sample_export.h"

#include <QCoreApplication>
#include <QFile>
#include <QUuid>
#include <filesystem>

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

QStringList export_arguments(const SampleExportRequest& request) {
    const SampleSearch& search = request.search;
    QStringList arguments{"samples",  request.folder,
                          "--filter", qt(to_line(filter_json(search.filter, search.upto))).trimmed(),
                          "--sort",   search.sort_key,
                          "--format", request.format == SampleExportRequest::Format::Csv ? "csv" : "jsonl"};
    if (search.descending) arguments << "--descending";
    for (const auto& [first, last] : request.rows)
        arguments << "--rows" << QString("%1:%2").arg(first).arg(last);
    return arguments;
}

}  // namespace

SampleExport::SampleExport(const SampleExportRequest& request)
    : SampleExport(request.host, export_arguments(request), request.file) {}

SampleExport::SampleExport(Host host, QStringList arguments, QString file)
    : QObject(QCoreApplication::instance()),
      host_(std::move(host)),
      arguments_(std::move(arguments)),
      file_(std::move(file)),
      partial_(file_ + '.' + QUuid::createUuid().toString(QUuid::Id128).left(8) + ".part") {
    in_background(
        this,
        [path = partial_] {
            QFile file(path);
            return file.open(QIODevice::WriteOnly | QIODevice::NewOnly) ? QString() : file.errorString();
        },
        [this](const QString& error) {
            if (error.isEmpty() && !cancelled_) return call_backend();
            finish(error + ". Choose another folder.");
        });
}

void SampleExport::cancel() {
    cancelled_ = true;
    if (call_ != nullptr) finish("Cancelled.");
}

void SampleExport::call_backend() {
    call_ = std::make_unique<QObject>();
    new BackendCall(
        host_, call_.get(), arguments_,
        [this](const BackendReply& reply) {
            finish(reply.status == 0 ? QString() : abbreviated(reply.reason()));
        },
        [this](QProcess& process) {
            process.setStandardInputFile(QProcess::nullDevice());
            process.setStandardOutputFile(partial_);
        });
}

void SampleExport::finish(const QString& failure) {
    call_.reset();
    in_background(
        this,
        [failure, partial = partial_.toStdString(), file = file_.toStdString()] {
            std::error_code error;
            if (failure.isEmpty()) std::filesystem::rename(partial, file, error);
            QString outcome = error ? qt(error.message()) + ". Choose another name." : failure;
            std::filesystem::remove(partial, error);
            return outcome;
        },
        [this](const QString& outcome) {
            if (!cancelled_) emit ended(outcome);
            deleteLater();
        });
}

}  // namespace reins::app
