// The list of runs.
#include <QAbstractItemModelTester>

#include "app/window/run_list.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class RunListTest : public QObject {
    Q_OBJECT

private slots:
    void the_run_list_is_newest_first_and_notices_changes() {
        const PrivateHome home;
        WrittenRun older("a", RunState::Running, 1);
        const WrittenRun newer("b", RunState::Finished, 2);
        RunList list;
        const QAbstractItemModelTester tester(&list);
        QTRY_COMPARE_WITH_TIMEOUT(list.rowCount(), 2, kTimeoutMs);
        QCOMPARE(list.index(0).data().toString(), "b");
        older.publish(RunState::Stopped);
        QTRY_COMPARE_WITH_TIMEOUT(list.at(1).status.state, RunState::Stopped, kTimeoutMs);
    }

    void a_poll_reads_again_only_the_runs_that_changed() {
        const PrivateHome home;
        const WrittenRun same("same", RunState::Finished, 2);
        const WrittenRun tagged("tagged", RunState::Finished, 1);
        LocalRuns runs;
        const std::vector<ListedRun> before = runs.poll();
        write_label(tagged.folder, {.tags = {"new"}});
        const std::vector<ListedRun> after = runs.poll();
        QVERIFY(after.at(0).settings.isSharedWith(before.at(0).settings));
        QCOMPARE(after.at(1).tags, QStringList{"new"});
    }

    void a_run_whose_supervisor_dies_fails_although_no_file_changes() {
        const PrivateHome home;
        std::optional<WrittenRun> run(std::in_place, "live", RunState::Running);
        LocalRuns runs;
        QCOMPARE(runs.poll().at(0).status.state, RunState::Running);
        run.reset();
        QCOMPARE(runs.poll().at(0).status.state, RunState::Failed);
    }

    void a_damaged_run_is_listed_as_failed_with_the_reason() {
        const PrivateHome home;
        write_file_atomically(WrittenRun("torn").folder.status(), "{");
        const Status status = list_runs().at(0).status;
        QCOMPARE(status.state, RunState::Failed);
        QVERIFY(status.diagnosis->text.find("status.json") != std::string::npos);
    }
};

REINS_TEST_SUITE(RunListTest)
#include "run_list_test.moc"
