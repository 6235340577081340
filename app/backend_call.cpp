#include "app/backend_call.h"

#include <QCoreApplication>

#include "app/wording.h"
#include "contract/files.h"

namespace reins::app {

BackendCall::BackendCall(QObject* context, const QStringList& arguments,
                         std::function<void(const BackendReply&)> done, const ProcessHook& hook)
    : QObject(QCoreApplication::instance()),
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
            finish({.errors = QString("%1 could not be started. Build it with packaging/build.sh.")
                                  .arg(process_->program())});
        },
        Qt::QueuedConnection);
    static const QStringList questions{"check", "data", "devices", "import", "models", "score"};
    if (questions.contains(arguments.front()))
        connect(context, &QObject::destroyed, process_, &QProcess::kill);
    // It has ranks to end and a folder to remove.
    if (arguments.front() == "dry-run") connect(context, &QObject::destroyed, process_, &QProcess::terminate);
    hook ? hook(*process_) : process_->setStandardInputFile(QProcess::nullDevice());
    process_->start(qt(program_path("reins").string()), arguments);
}

void BackendCall::finish(BackendReply reply) {
    if (reply.status != 0 && reply.errors.isEmpty()) {
        reply.errors = QString("`reins %1` ended without saying why. Try it in a terminal.")
                           .arg(process_->arguments().value(0));
    }
    deleteLater();
    if (context_) done_(reply);
}

}  // namespace reins::app
