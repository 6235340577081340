#include "app/backend/backend_call.h"

#include <QCoreApplication>
#include <QRegularExpression>

#include "app/widgets/formatting.h"
#include "base/files/files.h"

namespace reins::app {

QString BackendReply::reason() const {
    static const QRegularExpression labels("^error: (input line \\d+: |--out: )?",
                                           QRegularExpression::MultilineOption);
    return QString(errors).remove(labels);
}

QString BackendReply::why_unreadable() const {
    if (status != 0) return errors;
    return "The output of `reins` cannot be read. Use the same version of Reins for the window and for the "
           "host.";
}

void start_backend(QProcess& process, const Host& host, const QStringList& arguments) {
    process.start(qt(program_path("reins").string()),
                  host.is_local() ? arguments : QStringList{"--host", host.name} + arguments);
}

QStringList list_arguments(const QString& flag, const std::vector<int64_t>& numbers) {
    constexpr size_t per_argument = 5000;
    QStringList arguments;
    for (size_t i = 0; i < numbers.size(); ++i) {
        if (i % per_argument == 0) {
            arguments << flag << QString::number(numbers[i]);
        } else {
            arguments.back() += ',' + QString::number(numbers[i]);
        }
    }
    return arguments;
}

BackendCall::BackendCall(const Host& host, QObject* context, const QStringList& arguments,
                         std::function<void(const BackendReply&)> done, const ProcessHook& hook)
    : QObject(QCoreApplication::instance()),
      command_(arguments.front()),
      context_(context),
      process_(new QProcess(this)),
      done_(std::move(done)) {
    connect(process_, &QProcess::finished, this, [this](int status, QProcess::ExitStatus exit) {
        finish({exit == QProcess::NormalExit ? status : -1,
                QString::fromUtf8(process_->readAllStandardOutput()).trimmed(),
                QString::fromUtf8(process_->readAllStandardError()).trimmed()});
    });
    connect(
        process_, &QProcess::errorOccurred, this,
        [this](QProcess::ProcessError error) {
            if (error != QProcess::FailedToStart) return;
            finish({.errors = QString("%1 could not be started. Install or build Reins again.")
                                  .arg(process_->program())});
        },
        Qt::QueuedConnection);
    if (survives_disconnect(command_.toStdString(), arguments.value(1).toStdString())) {
        keeps_running_.emplace();
    } else if (command_ == "dry-run" || command_ == "eval" || command_ == "explain") {
        keeps_running_.emplace();  // it must stop its ranks and remove its folder
        connect(context, &QObject::destroyed, process_, &QProcess::terminate);
    } else {
        connect(context, &QObject::destroyed, process_, &QProcess::kill);
    }
    hook ? hook(*process_) : process_->setStandardInputFile(QProcess::nullDevice());
    start_backend(*process_, host, arguments);
}

BackendCall::~BackendCall() {
    process_->disconnect(this);
    process_->kill();
    process_->waitForFinished();
}

void BackendCall::finish(BackendReply reply) {
    if (reply.status != 0 && reply.errors.isEmpty()) {
        reply.errors =
            QString("`reins %1` exited without an error message. Try it in a terminal.").arg(command_);
    }
    deleteLater();
    if (context_) done_(reply);
}

}  // namespace reins::app
