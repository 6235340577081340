// The run view's tabs, on run folders that the test writes.
#include <QApplication>
#include <QListView>
#include <QPlainTextEdit>
#include <QTableView>

#include "app/attached_run.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"

using namespace reins;
using namespace reins::test;

class RunViewTest : public QObject {
    Q_OBJECT

private slots:
    void the_first_start_offers_the_presets() {
        const PrivateHome home;
        const DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("start offline") && window.seen("start sentiment"), kPatienceMs);
    }

    void the_keyboard_leads_from_a_step_to_its_best_sample_as_plain_text() {
        const PrivateHome home;
        const WrittenRun written("ended");
        const std::string markup = "<b>bold</b> &amp;\n<img src=x>";
        for (const int step : {1, 2, 3}) {
            written.add_step(step, step * 111);
            written.add_sample(step, "dull", 0);
            written.add_sample(step, step == 2 ? markup : "fine", 1);
        }
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("333"), kPatienceMs);
        window.press(Qt::Key_1);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Left);
        QVERIFY(window.says("222") && window.says("Step 2"));

        QVERIFY(window.click("step samples"));
        const QAbstractItemModel& samples = window.run()->samples();
        QTRY_VERIFY_WITH_TIMEOUT(samples.rowCount() == 2 && window.run()->samples().at(0).reward == 1,
                                 kPatienceMs);
        window.seen<QTableView>("Samples")->setFocus(Qt::TabFocusReason);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Home, Qt::ControlModifier);
        QCOMPARE(window.seen<QPlainTextEdit>("Response")->toPlainText().toStdString(), markup);

        QVERIFY(window.type("sample filter", "no such words"));
        QTRY_VERIFY_WITH_TIMEOUT(window.says("No sample matches"), kPatienceMs);
    }

    void a_failed_run_names_the_rank_and_shows_its_output() {
        const PrivateHome home;
        WrittenRun written("failed");
        written.status.ranks = {{.rank = 0}, {.rank = 1, .state = RankState::Dead}};
        written.status.diagnosis = {1, "Rank 1 was killed.", "last words"};
        written.publish(RunState::Failed);
        write_file_atomically(written.folder.rank_log(1), "first words\nlast words\n");
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("Rank 1 was killed."), kPatienceMs);
        QCOMPARE(window.seen<QAbstractButton>("pause")->text(), "Resume");
        QVERIFY(!window.seen("stop")->isEnabled());
        window.press(Qt::Key_3);
        QCOMPARE(window.seen<QPlainTextEdit>("End of the rank's output")->toPlainText(), "last words");
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("output 1"), kPatienceMs);
        QVERIFY(window.click("output 1"));
        QTRY_COMPARE_WITH_TIMEOUT(window.seen<QPlainTextEdit>("Rank output")->toPlainText(),
                                  "first words\nlast words\n", kPatienceMs);
    }

    void the_run_list_switches_runs_by_keyboard() {
        const PrivateHome home;
        const WrittenRun older("older", RunState::Stopped, 1);
        const WrittenRun newer("newer", RunState::Finished, 2);
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "finished", kPatienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(window.seen<QListView>("runs")->currentIndex().isValid(), kPatienceMs);
        window.press(Qt::Key_L);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Down);
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "stopped", kPatienceMs);
    }

    void every_screen_fits_1280_by_720_with_64_ranks() {
        const PrivateHome home;
        WrittenRun written(std::string(200, 'n'));
        for (int rank = 0; rank < 64; ++rank) written.status.ranks.push_back({.rank = rank});
        written.status.diagnosis = {1, std::string(5000, 'w'), "log"};
        written.publish(RunState::Failed);
        written.add_step(1, 1);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("Step 1"), kPatienceMs);
        for (const Qt::Key key : {Qt::Key_2, Qt::Key_3, Qt::Key_4, Qt::Key_5, Qt::Key_N}) {
            window.press(key);
            QCoreApplication::processEvents();
            QCOMPARE(window.minimumSizeHint().expandedTo({1280, 720}), QSize(1280, 720));
        }
    }
};

std::unique_ptr<QObject> run_view_suite() {
    return std::make_unique<RunViewTest>();
}

#include "run_view_test.moc"
