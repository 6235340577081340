// Watching a run on another host over a link that fails: the real window, `reins`, ssh and sshd.
#include <QComboBox>
#include <QFile>
#include <QPlainTextEdit>
#include <QSignalSpy>
#include <csignal>

#include "app/alerts/run_alerts.h"
#include "app/run/attached_run.h"
#include "tests/app/private_home.h"
#include "tests/app/stand_in_supervisor.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/home/run_table_driver.h"
#include "tests/ui/hosts/loopback_host.h"
#include "tests/ui/hosts/remote_calls.h"

using namespace reins;
using namespace reins::test;

class RemoteRunTest : public QObject {
    Q_OBJECT

    static QList<double> shown(const app::AttachedRun& run, const char* metric = "reward/mean") {
        return run.history().series(metric).values;
    }

    // For a paused or ended run. No two steps take the same time, so a step from before a rollback shows.
    static void expect_full_history(app::AttachedRun& attached, const RunFolder& run) {
        QTRY_COMPARE_WITH_TIMEOUT(shown(attached, "time/step"), in_file(run, "time/step"), kTimeoutMs);
        QCOMPARE(shown(attached), in_file(run, "reward/mean"));
        QTRY_COMPARE_WITH_TIMEOUT(attached.events().rowCount(),
                                  std::ssize(stored_records(run, Stream::Events)), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(attached.samples().rowCount(),
                                  std::ssize(stored_records(run, Stream::Samples)), kTimeoutMs);
    }

private slots:
    void a_run_on_a_host_is_started_from_the_form_and_survives_a_dropped_link() {
        const PrivateHome home;
        LoopbackHost host;
        fs::create_symlink(program_path("reins"), (host.home() + '/' + odd_name("reins")).toStdString());
        const QString prompts = home.path(odd_name(".txt"));
        const QString reward = home.path(odd_name(".py"));
        write_file_atomically(prompts.toStdString(), "one\ntwo\nthree\nfour\n");
        write_file_atomically(home.path("beside.py").toStdString(),
                              "def size(text):\n    return len(text)\n");
        write_file_atomically(reward.toStdString(),
                              "import time, beside\n"
                              "def length(completions, **rest):\n"
                              "    time.sleep(0.1)\n"
                              "    print('scored on the host', flush=True)\n"
                              "    return [beside.size(each) for each in completions]\n");

        DrivenWindow window;
        QVERIFY(window.click("hosts"));
        auto* names = window.visible<QComboBox>("host name");
        QTRY_COMPARE_WITH_TIMEOUT(names->count(), 3, kTimeoutMs);
        QCOMPARE(names->itemText(1), "keyless");
        QVERIFY(window.choose("host name", "box") && window.type("host program", "~/" + odd_name("reins")));
        QVERIFY(window.click("add host"));
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("host box"), "connected", kTimeoutMs);
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("CPU core"), kTimeoutMs);
        QVERIFY(window.click("close hosts") && window.click("new run"));
        QVERIFY(activate(&window));

        QTRY_VERIFY_WITH_TIMEOUT(window.choose("run on", "box"), kTimeoutMs);
        QVERIFY(window.type("steps", "20000") && window.type("policy.model", "builtin:tiny") &&
                window.type("data.train", prompts) && window.type("generation.max_new_tokens", "4") &&
                window.choose("rewards[0].type", "python") && window.type("rewards[0].file", reward) &&
                window.type("batch.prompts", "4") && window.type("batch.epochs", "1") &&
                window.choose("devices.type", "cpu") && window.type("devices.ranks", "1") &&
                window.type("checkpoint.every", "0"));
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("beside.py"), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("verdict"), "ready to start", kTimeoutMs);
        QVERIFY(window.click("start"));
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && shown(*window.run()).size() >= 2, kTimeoutMs);
        app::AttachedRun& attached = *window.run();
        const RunFolder run(attached.folder().toStdString());
        QCOMPARE(run.root().parent_path(), fs::canonical(host.data() / "runs"));
        QVERIFY(QFile::remove(prompts) && QFile::remove(reward) && QFile::remove(home.path("beside.py")));
        window.press(Qt::Key_2);
        QTRY_VERIFY_WITH_TIMEOUT(attached.samples().rowCount() >= 8, kTimeoutMs);
        window.press(Qt::Key_5);
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("rank 0"), "ok", kTimeoutMs);

        const QSignalSpy rewinds(&attached, &app::AttachedRun::rewound);
        host.drop_connections();
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "offline", kTimeoutMs);
        QVERIFY(window.visible("link") && !window.visible("pause")->isEnabled());
        const qsizetype seen = shown(attached).size();
        QTRY_VERIFY_WITH_TIMEOUT(in_file(run, "reward/mean").size() > seen + 2, kTimeoutMs);
        QCOMPARE(shown(attached).size(), seen);
        host.reconnect();
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "running", kTimeoutMs);
        QVERIFY(!window.visible("link") && window.click("pause"));
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "paused", kTimeoutMs);
        window.press(Qt::Key_2);
        expect_full_history(attached, run);
        QCOMPARE(rewinds.size(), 0);

        // With no checkpoint the resume rolls back every step, and this machine no longer has the files.
        ::kill(run.read_status().pid, SIGKILL);
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "failed", kTimeoutMs);
        QVERIFY(window.click("pause"));
        QTRY_VERIFY_WITH_TIMEOUT(
            !rewinds.isEmpty() && !shown(attached).isEmpty() && window.badge_text("run state") == "running",
            kTimeoutMs);
        QVERIFY(window.click_soon("stop"));
        QTRY_VERIFY_WITH_TIMEOUT(window.badge_text("run state") == "stopped" && !run.is_locked(), kTimeoutMs);
        expect_full_history(attached, run);

        window.press(Qt::Key_7);
        QVERIFY(window.choose("log source", "Output of rank 0"));
        QTRY_VERIFY_WITH_TIMEOUT(
            window.visible<QPlainTextEdit>("Rank output")->toPlainText().contains("scored on the host"),
            kTimeoutMs);
        QVERIFY(!QFile::exists(host.home() + "/ran") && !QFile::exists("ran"));

        const auto* runs = window.findChild<app::RunList*>();
        QTRY_COMPARE_WITH_TIMEOUT(runs->rowCount(), 1, kTimeoutMs);
        QCOMPARE(runs->at(0).host.name, "box");
        QVERIFY(window.click("all runs"));
        AWAIT_EQUAL(table_column(window, "@host"), QStringList{"box"});
        QCOMPARE(table_column(window, "@model"), QStringList{"builtin:tiny"});
        QVERIFY(!window.visible("download table run") && click_table_row(window, runs->at(0).name()));
        QVERIFY(window.visible("download table run"));
        QVERIFY(window.click("hosts"));
        QVERIFY(window.click_soon("remove box"));
        QTRY_COMPARE_WITH_TIMEOUT(runs->rowCount(), 0, kTimeoutMs);
        QVERIFY(saved_hosts().empty());
    }

    void the_socket_is_relayed_and_a_new_link_subscribes_where_the_last_one_ended() {
        const PrivateHome home;
        LoopbackHost host;
        save_host({"box", program_path("reins")});
        WrittenRun written("far");
        StandInSupervisor supervisor(home, written);
        app::AttachedRun run({"box"}, written.path());
        QCOMPARE(supervisor.accept_subscriber(), 0);
        supervisor.push_step(1, 1);
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0}), kTimeoutMs);

        const QSignalSpy rewinds(&run, &app::AttachedRun::rewound);
        for (const int step : {1, 2}) written.add_step(step, step);
        host.drop_connections();
        QTRY_VERIFY_WITH_TIMEOUT(!run.link().is_up(), kTimeoutMs);
        host.reconnect();
        QCOMPARE(supervisor.accept_subscriber(),
                 std::ssize(read_file(written.folder.stream(Stream::Metrics))));
        supervisor.push_step(3, 3);
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0, 2.0, 3.0}), kTimeoutMs);
        QCOMPARE(rewinds.size(), 0);
    }

    void a_rollback_while_the_link_is_down_leaves_no_old_step() {
        const PrivateHome home;
        LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far", RunState::Running);
        for (const int step : {1, 2}) written.add_step(step, 1);
        app::AttachedRun run({"box"}, written.path());
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0, 1.0}), kTimeoutMs);

        host.drop_connections();
        QTRY_VERIFY_WITH_TIMEOUT(!run.link().is_up(), kTimeoutMs);
        // The status is the same, and a line starts where the reader left off.
        fs::resize_file(written.folder.stream(Stream::Metrics), 0);
        for (const int step : {1, 2, 3}) written.add_step(step, 2 * step - 1);
        host.reconnect();
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0, 3.0, 5.0}), kTimeoutMs);
    }

    void a_link_that_goes_silent_shows_as_down() {
        const PrivateHome home;
        LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far", RunState::Running);
        written.add_step(1, 1);
        app::AttachedRun run({"box"}, written.path());
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0}), kTimeoutMs);

        host.freeze();
        QTRY_VERIFY_WITH_TIMEOUT(!run.link().is_up(), kTimeoutMs);
        written.add_step(2, 5);
        host.reconnect();
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0, 5.0}), kTimeoutMs);
        QVERIFY(run.link().is_up());
    }

    void a_watched_jobs_alerts_survive_a_dropped_link_and_none_comes_twice() {
        const PrivateHome home;
        LoopbackHost host;
        save_host({"box", program_path("reins")});
        WrittenRun written("watched");
        written.status.watched = "TRL's GRPOTrainer";
        written.publish(RunState::Finished);
        for (const int step : {10, 20, 30})
            written.append(Stream::Metrics, to_line({{"step", step}, {"kl/sequence", step + 5}}));
        app::AttachedRun run({"box"}, written.path());
        app::RunAlerts alerts(run, nullptr);
        QTRY_COMPARE_WITH_TIMEOUT(alerts.all().size(), 1U, kTimeoutMs);

        host.drop_connections();
        QTRY_VERIFY_WITH_TIMEOUT(!run.link().is_up(), kTimeoutMs);
        for (const int step : {31, 32, 33})
            written.append(Stream::Metrics, to_line({{"step", step}, {"kl/sequence", -50}}));
        host.reconnect();
        QTRY_VERIFY_WITH_TIMEOUT(!alerts.all().empty() && alerts.all().back().step == 33, kTimeoutMs);
        QCOMPARE(alerts.all().size(), 2U);
    }
};

REINS_TEST_SUITE(RemoteRunTest)
#include "remote_run_test.moc"
