#include "app/report/report_writer.h"

#include <algorithm>

#include "app/backend/backend_call.h"

namespace reins::app {
namespace {

using ReportDone = std::function<void(const QString& error)>;

// Collects one remote host's runs at a time. `collected` has a line for each run so far.
void collect_report(QObject* context, std::vector<RunAddress> runs, const QByteArray& collected,
                    const QString& file, const ReportDone& done) {
    const auto remote =
        std::ranges::find_if(runs, [](const RunAddress& run) { return !run.host.is_local(); });
    const Host host = remote != runs.end() ? remote->host : Host();
    QStringList arguments{"report"};
    for (const RunAddress& run : runs) {
        if (run.host == host) arguments << run.folder;
    }
    std::erase_if(runs, [&](const RunAddress& run) { return run.host == host; });
    if (!host.is_local()) {
        new BackendCall(host, context, arguments << "--json", [=](const BackendReply& reply) {
            if (reply.status != 0) return done(host.name + ": " + reply.reason());
            collect_report(context, runs, collected + reply.output.toUtf8() + '\n', file, done);
        });
        return;
    }
    new BackendCall(
        context,
        arguments << "--stdin"
                  << "--out" << file,
        [done](const BackendReply& reply) { done(reply.status == 0 ? QString() : reply.reason()); },
        [collected](QProcess& process) {
            QObject::connect(&process, &QProcess::started, &process, [&process, collected] {
                process.write(collected);
                process.closeWriteChannel();
            });
        });
}

}  // namespace

void write_report(QObject* context, const std::vector<RunAddress>& runs, const QString& file,
                  const ReportDone& done) {
    collect_report(context, runs, {}, file, done);
}

}  // namespace reins::app
