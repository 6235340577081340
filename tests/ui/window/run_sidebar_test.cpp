// The run list in the sidebar.
#include <QAbstractItemModelTester>
#include <QAction>
#include <QApplication>
#include <QListView>

#include "schema/run/run_summary.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/home/run_table_driver.h"
#include "tests/ui/window/run_list_driver.h"

using namespace reins;
using namespace reins::test;

class RunSidebarTest : public QObject {
    Q_OBJECT

    static QString shown(const DrivenWindow& window) {
        return window.run() ? window.run()->name() : QString();
    }

private slots:
    void runs_are_filtered_and_checked_without_leaving_the_shown_one() {
        const PrivateHome home;
        const WrittenRun failed("math", RunState::Failed, 1);
        const WrittenRun noted("chat", RunState::Finished, 2);
        const WrittenRun newest("code", RunState::Finished, 3);
        write_label(noted.folder, {"", "Higher KL"});
        DrivenWindow window;
        auto* runs = window.findChild<app::RunList*>();
        const QAbstractItemModelTester tester(runs);
        QTRY_COMPARE_WITH_TIMEOUT(listed_runs(window), QStringList({"code", "chat", "math"}), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(shown(window), "code", kTimeoutMs);

        int changes = 0;
        connect(runs, &app::RunList::checked_changed, this, [&] { ++changes; });
        auto* list = window.visible<QListView>("runs");
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {},
                          list->visualRect(runs->index(2)).topLeft() + QPoint(14, 16));
        QVERIFY(press_in_list(window, Qt::Key_Space));
        QCOMPARE(changes, 2);
        QCOMPARE(shown(window), "code");

        QTest::keyClick(&window, Qt::Key_L, Qt::ControlModifier | Qt::ShiftModifier);
        QTest::keyClicks(QApplication::focusWidget(), "failed kl");
        QVERIFY(window.shows_text("No run matches"));
        QVERIFY(window.type("run filter", "kl finished"));
        QCOMPARE(listed_runs(window), QStringList{"chat"});
        QCOMPARE(shown(window), "code");
        QCOMPARE(runs->checked().at(0).folder, failed.path());
        QCOMPARE(runs->checked().at(1).folder, newest.path());
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
        QCOMPARE(shown(window), "chat");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Escape);
        QCOMPARE(listed_runs(window).size(), 3);
        QVERIFY(window.click("untick runs"));
        QVERIFY(runs->checked().empty());
    }

    void a_folder_from_elsewhere_stays_listed_with_its_new_name_and_notes() {
        const PrivateHome home;
        const WrittenRun far("../far");
        {
            DrivenWindow window(far.path());
            QTRY_COMPARE_WITH_TIMEOUT(listed_runs(window), QStringList{"far"}, kTimeoutMs);
            QTest::keyClick(&window, Qt::Key_F2);
            QVERIFY(window.type("run name", "-<b>best") && window.type("run notes", "two\nlines"));
            QVERIFY(window.click("confirm"));
            QTRY_VERIFY_WITH_TIMEOUT(!window.visible("confirm") && window.shows_text("-<b>best"), kTimeoutMs);
        }
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(shown(window), "-<b>best", kTimeoutMs);
        QCOMPARE(read_label(far.folder).notes, "two\nlines");
        window.findChild<QAction*>("forget run")->trigger();
        QTRY_VERIFY_WITH_TIMEOUT(window.runs().known_count() == 0 && window.run() == nullptr, kTimeoutMs);
        QVERIFY(far.folder.holds_run());
    }

    void a_run_goes_to_the_trash_only_when_it_has_ended_and_after_a_warning() {
        const PrivateHome home;
        const WrittenRun user("user", RunState::Stopped, 1);
        WrittenRun model("model", RunState::Running, 2);
        write_file_atomically(user.folder.config(), R"({"policy": {"model": "model"}})");
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.visible<QListView>("runs")->currentIndex().isValid(), kTimeoutMs);
        QVERIFY(press_in_list(window, Qt::Key_Delete));
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("Stop it first"), kTimeoutMs);

        model.publish(RunState::Finished);
        for (const char* answer : {"cancel", "confirm"}) {
            QVERIFY(press_in_list(window, Qt::Key_Delete));
            QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("The run user uses its model"), kTimeoutMs);
            QVERIFY(model.folder.holds_run());
            QVERIFY(window.click(answer));
        }
        AWAIT_EQUAL(table_column(window, "@name"), QStringList{"user"});
        QVERIFY(RunFolder(home.path("XDG_DATA_HOME/Trash/files/model").toStdString()).holds_run());
    }

    void the_run_list_switches_runs_by_keyboard() {
        const PrivateHome home;
        const WrittenRun older("older", RunState::Stopped, 1);
        const WrittenRun newer("newer", RunState::Finished, 2);
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "finished", kTimeoutMs);
        QTRY_VERIFY_WITH_TIMEOUT(window.visible<QListView>("runs")->currentIndex().isValid(), kTimeoutMs);
        window.press(Qt::Key_L);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Down);
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "stopped", kTimeoutMs);
    }
};

REINS_TEST_SUITE(RunSidebarTest)
#include "run_sidebar_test.moc"
