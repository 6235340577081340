// Diagnoses and rank health, on run folders that the test writes.
#include <QAbstractButton>
#include <QLabel>
#include <QPlainTextEdit>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"

using namespace reins;
using namespace reins::test;

class RanksPageTest : public QObject {
    Q_OBJECT

private slots:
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

    void a_traceback_is_brief_in_the_banner_and_whole_on_the_ranks_page() {
        const PrivateHome home;
        WrittenRun written("broken");
        std::string text = "The reward \"mine\" failed.\nTraceback (most recent call last):\n";
        for (int i = 0; i < 200; ++i) text += "  File \"<b>r</b>.py\", line 3, in f\n";
        text += "KeyError: 'answer'";
        written.status.diagnosis = Diagnosis{.text = text};
        written.publish(RunState::Failed);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("failed.\nKeyError: 'answer'"), kPatienceMs);
        window.press(Qt::Key_3);
        QCOMPARE(window.seen<QPlainTextEdit>("Whole diagnosis")->toPlainText().toStdString(), text);
        QCoreApplication::processEvents();
        QVERIFY(window.minimumSizeHint().height() <= 720);
    }

    void among_64_ranks_the_troubled_one_is_shown_with_its_stack_and_its_waiting() {
        const PrivateHome home;
        WrittenRun written("large");
        for (int rank = 0; rank < 64; ++rank) {
            written.status.ranks.push_back(
                {.rank = rank,
                 .state = RankState::Waiting,
                 .heartbeat = {.gpu = GpuHealth{.celsius = 20 + rank},
                               .timeline = {{"generate", 1000, 6, 0.25}, {"reward", 1006, 4, 3}}}});
        }
        written.status.ranks[41].state = RankState::Stalled;
        written.status.ranks[41].heartbeat.reward = "judge";
        written.status.diagnosis = {41, "Rank 41 makes no progress.", "", "<b>poll</b>\nmain"};
        written.publish(RunState::Running);
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("bar 0") + ", " + window.mark("bar 1"),
                                  "rank 41 stalled, 63 ranks waiting", kPatienceMs);
        window.press(Qt::Key_3);
        QCOMPARE(window.mark("rank 41"), "stalled");
        QCOMPARE(window.seen("whereabouts")->accessibleName(), "In the reward judge");
        QCOMPARE(window.seen<QPlainTextEdit>("Stack")->toPlainText(), "<b>poll</b>\nmain");
        QVERIFY(
            window.seen<QAbstractButton>("stop")->toolTip().contains("A second press stops without saving"));
        QTest::keyClick(window.seen("rank tiles"), Qt::Key_Down);
        QCOMPARE(window.seen<QLabel>("Temperature")->text(), "69 °C");
        QCOMPARE(window.seen<QLabel>("Power")->text(), "–");

        QWidget* timeline = window.seen("timeline");
        for (const Qt::Key key : {Qt::Key_Left, Qt::Key_Down}) QTest::keyClick(timeline, key);
        QVERIFY(timeline->accessibleDescription().startsWith("Rank 1 · reward"));
        QVERIFY(timeline->accessibleDescription().endsWith("4 s, of which it waited 3 s"));
        QTest::keyClick(timeline, Qt::Key_Left);
        QVERIFY(timeline->accessibleDescription().endsWith("6 s, of which it waited 250 ms"));

        // A slow rank is a warning, and then all of the page is in view.
        written.status.ranks[41].state = RankState::Slow;
        written.status.diagnosis = {41, "Rank 41 is steadily slower."};
        written.publish(RunState::Running);
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("bar 0"), "rank 41 slow", kPatienceMs);
        QCOMPARE(window.seen("diagnosis")->property("role"), "warning");
        QVERIFY(window.seen<QAbstractButton>("stop")->toolTip().startsWith("Save"));
        QTRY_COMPARE_WITH_TIMEOUT(timeline->visibleRegion().boundingRect(), timeline->rect(), kPatienceMs);
    }
};

REINS_TEST_SUITE(RanksPageTest)
#include "ranks_page_test.moc"
