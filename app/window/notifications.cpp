#include "app/window/notifications.h"

#include <QDBusConnection>
#include <QDBusMessage>
#include <QDBusReply>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

struct EndNotice {
    QString title;
    QString body;
    bool failed = false;
};

EndNotice end_notice(const ListedRun& run) {
    const Status& status = run.status;
    const bool failed = status.state == RunState::Failed;
    QStringList words{QString("After step %1 of %2").arg(status.step).arg(status.steps),
                      outcome_in_words(status)};
    words.removeAll(QString());
    QString body = words.join(", ") + ".";
    if (failed && status.diagnosis) body += "\n" + in_brief(qt(status.diagnosis->text));
    return {
        run.name() + (run.host.is_local() ? "" : " on " + run.host.name) + " " + qt(to_string(status.state)),
        body, failed};
}

// Waits for the bus.
bool send_to_desktop(const QString& bus_address, const EndNotice& notice) {
    constexpr int most_milliseconds = 3000;
    const QDBusConnection bus = bus_address.isEmpty()
                                    ? QDBusConnection::sessionBus()
                                    : QDBusConnection::connectToBus(bus_address, bus_address);
    const auto call = [&](const char* method, const QVariantList& arguments) {
        const QString service = "org.freedesktop.Notifications";
        QDBusMessage message =
            QDBusMessage::createMethodCall(service, "/org/freedesktop/Notifications", service, method);
        message.setArguments(arguments);
        return bus.call(message, QDBus::Block, most_milliseconds);
    };
    const QDBusReply<QStringList> abilities = call("GetCapabilities", {});
    if (!abilities.isValid()) return false;
    const QString body =
        abilities.value().contains("body-markup") ? notice.body.toHtmlEscaped() : notice.body;
    // A critical notification stays until it is seen.
    const QVariantMap hints{{"urgency", QVariant::fromValue<uchar>(notice.failed ? 2 : 1)}};
    const QString icon = notice.failed ? "dialog-error" : "dialog-information";
    return call("Notify", {QString("Reins"), 0U, icon, notice.title, body, QStringList(), hints, -1})
               .type() == QDBusMessage::ReplyMessage;
}

}  // namespace

EndNotices::EndNotices(RunList& runs, QString bus_address, QObject* parent)
    : QObject(parent), runs_(runs), bus_address_(std::move(bus_address)), since_(seconds_since_1970()) {
    connect(&runs, &RunList::updated, this, &EndNotices::look);
}

void EndNotices::look() {
    for (const ListedRun& run : runs_.known_runs()) {
        const Status& status = run.status;
        // A resume is still being checked, and may be refused.
        if (status.state == RunState::Starting && status.pid == 0) continue;
        const double ended_start = has_ended(status.state) ? status.started : -1;
        const auto [entry, is_new] = ended_starts_.try_emplace({run.host.name, run.folder}, ended_start);
        // A short run can begin and end between two looks.
        const bool is_news =
            is_new ? status.started > since_ : std::exchange(entry->second, ended_start) != ended_start;
        if (!is_news || !has_ended(status.state)) continue;
        emit run_ended();
        in_background(
            this, [bus = bus_address_, notice = end_notice(run)] { return send_to_desktop(bus, notice); },
            [](bool /*shown*/) {});
    }
}

}  // namespace reins::app
