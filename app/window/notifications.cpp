#include "app/window/notifications.h"

#include <QDBusConnection>
#include <QDBusMessage>
#include <QDBusReply>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

struct Notification {
    QString title;
    QString body;
    bool failed = false;
};

Notification end_notification(const ListedRun& run) {
    const Status& status = run.status;
    const bool failed = status.state == RunState::Failed;
    QStringList parts{QString("After step %1 of %2").arg(status.step).arg(status.steps),
                      format_run_outcome(status)};
    parts.removeAll(QString());
    QString body = parts.join(", ") + ".";
    if (failed && status.diagnosis) body += "\n" + abbreviated(qt(status.diagnosis->text));
    return {
        run.name() + (run.host.is_local() ? "" : " on " + run.host.name) + " " + qt(to_string(status.state)),
        body, failed};
}

// Blocks on D-Bus.
bool send_to_desktop(const QString& bus_address, const Notification& notification) {
    constexpr int timeout_ms = 3000;
    const QDBusConnection bus = bus_address.isEmpty()
                                    ? QDBusConnection::sessionBus()
                                    : QDBusConnection::connectToBus(bus_address, bus_address);
    const auto call = [&](const char* method, const QVariantList& arguments) {
        const QString service = "org.freedesktop.Notifications";
        QDBusMessage message =
            QDBusMessage::createMethodCall(service, "/org/freedesktop/Notifications", service, method);
        message.setArguments(arguments);
        return bus.call(message, QDBus::Block, timeout_ms);
    };
    const QDBusReply<QStringList> capabilities = call("GetCapabilities", {});
    if (!capabilities.isValid()) return false;
    const QString body =
        capabilities.value().contains("body-markup") ? notification.body.toHtmlEscaped() : notification.body;
    // A critical notification stays until it is seen.
    const QVariantMap hints{{"urgency", QVariant::fromValue<uchar>(notification.failed ? 2 : 1)}};
    const QString icon = notification.failed ? "dialog-error" : "dialog-information";
    return call("Notify", {QString("Reins"), 0U, icon, notification.title, body, QStringList(), hints, -1})
               .type() == QDBusMessage::ReplyMessage;
}

}  // namespace

RunEndNotifier::RunEndNotifier(RunList& runs, QString bus_address, QObject* parent)
    : QObject(parent), runs_(runs), bus_address_(std::move(bus_address)), since_(seconds_since_1970()) {
    connect(&runs, &RunList::updated, this, &RunEndNotifier::check_runs);
}

void RunEndNotifier::check_runs() {
    for (const ListedRun& run : runs_.known_runs()) {
        const Status& status = run.status;
        // A resume is still being checked, and may be refused.
        if (status.state == RunState::Starting && status.pid == 0) continue;
        const double ended_start = has_ended(status.state) ? status.started : -1;
        const auto [entry, is_new] = ended_starts_.try_emplace({run.host.name, run.folder}, ended_start);
        // A short run can start and end between two polls.
        const bool has_changed =
            is_new ? status.started > since_ : std::exchange(entry->second, ended_start) != ended_start;
        if (!has_changed || !has_ended(status.state)) continue;
        emit run_ended();
        in_background(
            this,
            [bus = bus_address_, notification = end_notification(run)] {
                return send_to_desktop(bus, notification);
            },
            [](bool /*shown*/) {});
    }
}

}  // namespace reins::app
