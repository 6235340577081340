// Reading a run from its files and its socket, with the test in the supervisor's place.
#include <QAbstractItemModelTester>
#include <QSignalSpy>
#include <cmath>

#include "app/run/attached_run.h"
#include "tests/app/private_home.h"
#include "tests/app/stand_in_supervisor.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class AttachedRunTest : public QObject {
    Q_OBJECT

    static QList<double> rewards(const AttachedRun& run) {
        return run.history().series("reward/mean").values;
    }

private slots:
    void an_ended_run_is_read_completely_from_its_files() {
        const PrivateHome home;
        const WrittenRun written("ended");
        written.append(Stream::Metrics, to_line({{"step", 0}, {"eval/reward/mean", 0.5}}));
        written.add_step(1, NAN);
        // More than one read's worth, and texts that look like the part of a record that is skipped.
        const std::string response = std::string(40000, 'x') + ",\"tokens\":{";
        for (int i = 0; i < 60; ++i) written.add_sample(1, response, i);
        written.append(Stream::Events, to_line(make_event(1, "checkpoint", "Saved.")));

        AttachedRun run(written.path());
        const QAbstractItemModelTester tester(&run.events());
        QTRY_VERIFY_WITH_TIMEOUT(!run.is_loading(), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(run.samples().total(), 60, kTimeoutMs);
        QCOMPARE(run.history().names(), QStringList{"reward/mean"});
        QVERIFY(std::isnan(rewards(run).at(0)));
        QCOMPARE(run.events().at(run.events().rowCount() - 1).type, "checkpoint");
        QCOMPARE(run.kl_target().value_or(0), 6.0);
    }

    void a_damaged_line_is_reported_and_a_partial_one_awaited() {
        const PrivateHome home;
        const WrittenRun written("torn", RunState::Running);
        written.add_step(1, 1);
        written.append(Stream::Metrics, "not json\n{\"step\": 3, \"reward/me");
        AttachedRun run(written.path());
        QTRY_VERIFY_WITH_TIMEOUT(!run.is_loading(), kTimeoutMs);
        QCOMPARE(rewards(run), QList{1.0});
        written.append(Stream::Metrics, "an\": 3}\n");
        QTRY_COMPARE_WITH_TIMEOUT(rewards(run), QList({1.0, 3.0}), kTimeoutMs);
        QCOMPARE(run.events().rowCount(), 1);
        QVERIFY(run.events().at(0).text.contains("metrics.jsonl"));
    }

    void the_socket_carries_new_records_the_status_and_commands() {
        const PrivateHome home;
        WrittenRun written("live");
        written.add_step(1, 1);
        StandInSupervisor supervisor(home, written);
        AttachedRun run(written.path());
        QCOMPARE(supervisor.accept_subscriber(),
                 std::ssize(read_file(written.folder.stream(Stream::Metrics))));

        Status newer = written.status;
        newer.step = 2;
        bool received = false;
        connect(&run, &AttachedRun::status_changed,
                [&] { received = received || (run.status() && run.status()->step == 2); });
        supervisor.push_step(2, 2);
        supervisor.send({{"type", "status"}, {"status", to_json(newer)}});
        QTRY_VERIFY_WITH_TIMEOUT(received, kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(rewards(run), QList({1.0, 2.0}), kTimeoutMs);

        const QSignalSpy refusals(&run, &AttachedRun::refused);
        const QSignalSpy rewinds(&run, &AttachedRun::rewound);
        run.pause();
        QCOMPARE(supervisor.next_request().dump(), R"({"type":"command","command":"pause"})");
        supervisor.send({{"type", "reply"}, {"ok", false}, {"error", "Not now."}});
        QTRY_COMPARE_WITH_TIMEOUT(refusals.size(), 1, kTimeoutMs);

        for (const int step : {2, 3}) written.add_step(step, step);
        written.publish(RunState::Finished);
        supervisor.disconnect();
        QTRY_COMPARE_WITH_TIMEOUT(rewards(run), QList({1.0, 2.0, 3.0}), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(run.status()->state, RunState::Finished, kTimeoutMs);
        QCOMPARE(rewinds.size(), 0);
    }

    void a_long_history_arrives_complete_and_in_batches() {
        const PrivateHome home;
        const WrittenRun written("long");
        QList<double> expected;
        std::string lines;
        for (int step = 1; step <= 3000; ++step) {
            lines += to_line({{"step", step}, {"reward/mean", step}, {"padding", std::string(1000, 'x')}});
            expected << step;
        }
        written.append(Stream::Metrics, lines);
        const AttachedRun run(written.path());
        const QSignalSpy parts(&run, &AttachedRun::records_added);
        QTRY_VERIFY_WITH_TIMEOUT(!run.is_loading(), kTimeoutMs);
        QCOMPARE(rewards(run), expected);
        QVERIFY(parts.size() > 10);
    }

    void a_resume_replaces_the_rolled_back_steps() {
        const PrivateHome home;
        WrittenRun written("resumed", RunState::Failed);
        for (const int step : {1, 2}) written.add_step(step, 1);
        const AttachedRun run(written.path());
        QTRY_COMPARE_WITH_TIMEOUT(rewards(run), QList({1.0, 1.0}), kTimeoutMs);

        // The file ends up longer than it was, so its size does not reveal the resume.
        write_file_atomically(written.folder.stream(Stream::Metrics),
                              "{\"step\":1,\"reward/mean\":1.0}\n{\"step\":2,\"reward/mean\":5.0}\n"
                              "{\"step\":3,\"reward/mean\":6.0}\n");
        ++written.status.pid;
        written.publish(RunState::Finished);
        QTRY_COMPARE_WITH_TIMEOUT(rewards(run), QList({1.0, 5.0, 6.0}), kTimeoutMs);
    }

    void an_automatic_restart_replaces_the_rolled_back_steps() {
        const PrivateHome home;
        WrittenRun written("restarted");
        written.status.ranks = {{.pid = 10}};
        written.publish(RunState::Running);
        written.add_step(1, 1);
        written.append(Stream::Events, to_line(make_event(1, "diagnosis", "Rank 0 is steadily slower.")));
        AttachedRun run(written.path());
        QTRY_COMPARE_WITH_TIMEOUT(rewards(run), QList({1.0}), kTimeoutMs);
        QVERIFY(!run.last_restart());

        // The supervisor is the same, and the file no shorter.
        written.append(Stream::Events, to_line(make_event(1, "diagnosis", "Rank 0 was killed.")));
        written.append(Stream::Events, to_line(make_event(0, "warning", "Restart 1.", {{"restart", 1}})));
        write_file_atomically(written.folder.stream(Stream::Metrics), "{\"step\":1,\"reward/mean\":5.0}\n");
        written.status.ranks = {{.pid = 11}};
        written.publish(RunState::Running);
        QTRY_COMPARE_WITH_TIMEOUT(rewards(run), QList({5.0}), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(run.events().rowCount(), 3, kTimeoutMs);
        QCOMPARE(run.last_restart()->restart, 1);
        QVERIFY(!run.events().is_fatal(0) && run.events().is_fatal(1));
    }

    void a_deleted_run_is_reported() {
        const PrivateHome home;
        const WrittenRun written("gone");
        const AttachedRun run(written.path());
        QSignalSpy failures(&run, &AttachedRun::unreadable);
        QTRY_VERIFY_WITH_TIMEOUT(run.status().has_value(), kTimeoutMs);
        fs::remove_all(written.folder.root());
        QTRY_VERIFY_WITH_TIMEOUT(!failures.isEmpty(), kTimeoutMs);
        QVERIFY(!run.status());
    }
};

REINS_TEST_SUITE(AttachedRunTest)
#include "attached_run_test.moc"
