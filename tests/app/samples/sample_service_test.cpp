// The connection to the sample service, when the service fails.
#include <csignal>

#include "app/samples/sample_table.h"
#include "tests/app/private_home.h"
#include "tests/app/samples/served_samples.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class SampleServiceTest : public QObject {
    Q_OBJECT

private slots:
    void a_service_that_dies_is_restarted_and_gets_the_pending_query() {
        ServedSamples served;
        served.run.add_sample(1, "a", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "a", kTimeoutMs);
        const auto pid = static_cast<pid_t>(served.service_pid());
        QVERIFY(pid > 0);
        ::kill(pid, SIGKILL);
        QString outcome;
        served.service.query(
            this, index::PageRequest(), kWholeReply,
            [&](const index::PageReply& reply) { outcome = QString::number(reply.total); },
            [&](const QString& why) { outcome = why; }, {.waits_for_index = true});
        QTRY_COMPARE_WITH_TIMEOUT(outcome, "1", kTimeoutMs);
        served.run.add_sample(2, "b", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "ba", kTimeoutMs);
    }

    void a_service_that_cannot_start_says_why_and_recovers() {
        const PrivateHome home;
        SampleService service({}, QString::fromStdString(runs_folder() / "late"));
        const SampleTable table(service);
        QTRY_VERIFY_WITH_TIMEOUT(table.failure().contains("late"), kTimeoutMs);
        QCOMPARE(service.failure(), table.failure());
        const WrittenRun run("late");
        run.add_sample(1, "a", 0);
        service.retry();
        QTRY_COMPARE_WITH_TIMEOUT(table.rowCount(), 1, kTimeoutMs);
        QVERIFY(service.failure().isEmpty() && table.failure().isEmpty());
    }
};

REINS_TEST_SUITE(SampleServiceTest)
#include "sample_service_test.moc"
