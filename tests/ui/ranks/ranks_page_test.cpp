// Diagnoses and rank health, on run folders that the test writes.
#include <QAbstractButton>
#include <QAction>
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
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("Rank 1 was killed."), kTimeoutMs);
        QCOMPARE(window.visible<QAbstractButton>("pause")->text(), "Resume");
        QVERIFY(!window.findChild<QAction*>("stop")->isEnabled());
        window.press(Qt::Key_5);
        QCOMPARE(window.visible<QPlainTextEdit>("End of the rank's output")->toPlainText(), "last words");
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("output 1"), kTimeoutMs);
        QVERIFY(window.click("output 1"));
        QTRY_COMPARE_WITH_TIMEOUT(window.visible<QPlainTextEdit>("Rank output")->toPlainText(),
                                  "first words\nlast words\n", kTimeoutMs);
    }

    void a_traceback_is_abbreviated_in_the_banner_and_complete_on_the_ranks_page() {
        const PrivateHome home;
        WrittenRun written("broken");
        std::string text = "The reward \"mine\" failed.\nTraceback (most recent call last):\n";
        for (int i = 0; i < 200; ++i) text += "  File \"<b>r</b>.py\", line 3, in f\n";
        text += "KeyError: 'answer'";
        written.status.diagnosis = Diagnosis{.text = text};
        written.publish(RunState::Failed);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("failed.\nKeyError: 'answer'"), kTimeoutMs);
        window.press(Qt::Key_5);
        QCOMPARE(window.visible<QPlainTextEdit>("Whole diagnosis")->toPlainText().toStdString(), text);
        QCoreApplication::processEvents();
        QVERIFY(window.minimumSizeHint().height() <= 720);
    }

    void among_64_ranks_the_stalled_one_is_shown_with_its_stack_and_wait_times() {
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
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("bar 0") + ", " + window.badge_text("bar 1"),
                                  "rank 41 stalled, 63 ranks waiting", kTimeoutMs);
        window.press(Qt::Key_5);
        QCOMPARE(window.badge_text("rank 41"), "stalled");
        QCOMPARE(window.visible("whereabouts")->accessibleName(), "In the reward judge");
        QCOMPARE(window.visible<QPlainTextEdit>("Stack")->toPlainText(), "<b>poll</b>\nmain");
        QVERIFY(window.visible<QAbstractButton>("stop")->toolTip().contains(
            "A second press stops without saving"));
        QTest::keyClick(window.visible("rank tiles"), Qt::Key_Down);
        QCOMPARE(window.visible<QLabel>("Temperature")->text(), "69 °C");
        QCOMPARE(window.visible<QLabel>("Power")->text(), "–");

        QWidget* timeline = window.visible("timeline");
        for (const Qt::Key key : {Qt::Key_Left, Qt::Key_Down}) QTest::keyClick(timeline, key);
        QVERIFY(timeline->accessibleDescription().startsWith("Rank 1 · reward"));
        QVERIFY(timeline->accessibleDescription().endsWith("4 s, of which it waited 3 s"));
        QTest::keyClick(timeline, Qt::Key_Left);
        QVERIFY(timeline->accessibleDescription().endsWith("6 s, of which it waited 250 ms"));

        // A slow rank is a warning, and then all of the page is in view.
        written.status.ranks[41].state = RankState::Slow;
        written.status.diagnosis = {41, "Rank 41 is steadily slower."};
        written.publish(RunState::Running);
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("bar 0"), "rank 41 slow", kTimeoutMs);
        QCOMPARE(window.visible("diagnosis")->property("role"), "warning");
        QVERIFY(window.visible<QAbstractButton>("stop")->toolTip().startsWith("Save"));
        QTRY_COMPARE_WITH_TIMEOUT(timeline->visibleRegion().boundingRect(), timeline->rect(), kTimeoutMs);
    }
};

REINS_TEST_SUITE(RanksPageTest)
#include "ranks_page_test.moc"
