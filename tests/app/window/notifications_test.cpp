// Desktop notifications, on a private D-Bus with a stand-in for the desktop.
#include <QDBusConnection>
#include <QProcess>
#include <QScopeGuard>
#include <QSignalSpy>

#include "app/window/notifications.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class StandInDesktop : public QObject {
    Q_OBJECT
    Q_CLASSINFO("D-Bus Interface", "org.freedesktop.Notifications")

public:
    QStringList shown;  // "title | body | urgency"

public slots:
    QStringList GetCapabilities() { return {"body", "body-markup"}; }

    uint Notify(const QString& /*program*/, uint /*replaces*/, const QString& /*icon*/, const QString& title,
                const QString& body, const QStringList& /*actions*/, const QVariantMap& hints,
                int /*timeout*/) {
        shown << QString("%1 | %2 | %3").arg(title, body).arg(hints["urgency"].toInt());
        return static_cast<uint>(shown.size());
    }
};

class NotificationsTest : public QObject {
    Q_OBJECT

    static void refresh_and_wait(app::RunList& runs) {
        QSignalSpy updated(&runs, &app::RunList::updated);
        runs.refresh();
        QVERIFY(updated.wait(kTimeoutMs));
    }

private slots:
    void each_end_of_a_listed_run_reaches_the_desktop_once() {
        const PrivateHome home;
        const QString address = "unix:path=" + home.path("bus");
        // With no service folders, this bus can start nothing of the user's.
        write_file_atomically(
            home.path("bus.conf").toStdString(),
            "<busconfig><listen>" + address.toStdString() +
                R"(</listen><policy context="default"><allow own="*"/>)"
                R"(<allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>)");
        QProcess daemon;
        daemon.start("dbus-daemon", {"--config-file", home.path("bus.conf"), "--nofork", "--print-address"});
        const auto end_daemon = qScopeGuard([&] {
            daemon.kill();
            daemon.waitForFinished(kTimeoutMs);
        });
        QVERIFY2(daemon.waitForReadyRead(kTimeoutMs), "This test needs dbus-daemon.");
        StandInDesktop desktop;
        QDBusConnection bus = QDBusConnection::connectToBus(address, "desktop");
        QVERIFY(
            bus.registerObject("/org/freedesktop/Notifications", &desktop, QDBusConnection::ExportAllSlots));
        QVERIFY(bus.registerService("org.freedesktop.Notifications"));

        const WrittenRun old("old");
        WrittenRun good("good", RunState::Running);
        WrittenRun bad("bad", RunState::Paused);
        app::RunList runs;
        runs.set_filter("old");
        const app::RunEndNotifier notices(runs, address);
        const QSignalSpy ended(&notices, &app::RunEndNotifier::run_ended);
        refresh_and_wait(runs);
        QCOMPARE(ended.size(), 0);

        good.status.step = 100;
        good.status.reward = 2.5;
        good.publish(RunState::Finished);
        refresh_and_wait(runs);
        QTRY_COMPARE_WITH_TIMEOUT(
            desktop.shown, QStringList{"good finished | After step 100 of 100, reward 2.5. | 1"}, kTimeoutMs);
        bad.status.diagnosis = {0, "Rank 0 wrote <b>."};
        bad.publish(RunState::Failed);
        refresh_and_wait(runs);
        QTRY_COMPARE_WITH_TIMEOUT(desktop.shown.value(1),
                                  "bad failed | After step 0 of 100.\nRank 0 wrote &lt;b&gt;. | 2",
                                  kTimeoutMs);
        const WrittenRun brief("brief", RunState::Stopped, seconds_since_1970() + 1);
        refresh_and_wait(runs);
        QTRY_VERIFY_WITH_TIMEOUT(desktop.shown.value(2).startsWith("brief stopped"), kTimeoutMs);
        refresh_and_wait(runs);
        QCOMPARE(ended.size(), 3);
    }
};

REINS_TEST_SUITE(NotificationsTest)
#include "notifications_test.moc"
