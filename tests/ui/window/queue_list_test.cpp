// The queue in the sidebar.
#include <QAbstractButton>
#include <QApplication>
#include <QLineEdit>
#include <QRegularExpression>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"
#include "tests/ui/home/run_table_driver.h"

using namespace reins;
using namespace reins::test;

class QueueListTest : public QObject {
    Q_OBJECT

private slots:
    void a_sweep_waits_in_the_sidebar_until_it_is_removed() {
        const PrivateHome home;
        const WrittenRun busy("busy", RunState::Running);
        hold_every_core(busy.folder);
        EditorWindow window;
        QVERIFY(window.type("seed", "[1, 2]"));
        QCOMPARE(window.visible<QLineEdit>("seed values")->text(), "1, 2");
        EditorWindow::press_in(window.visible("steps"), Qt::Key_M);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_3);
        QCOMPARE(window.given("steps"), "[1,3]");
        window.press(Qt::Key_Return);
        QVERIFY(window.shows_text("Queue the runs") && window.click("queue"));
        const auto entries = [&] {
            QStringList names;
            for (const QWidget* button :
                 window.findChildren<QAbstractButton*>(QRegularExpression("^unqueue "))) {
                if (button->isVisible()) names << button->objectName();
            }
            return names;
        };
        // A queued sweep leads to the runs table, which has no sidebar.
        AWAIT(!window.editor().isVisible() || window.shows_text("Nothing was queued"));
        window.press(Qt::Key_N);
        AWAIT(entries().size() == 4);
        QVERIFY(entries().back().contains("seed=2") && entries().back().contains("steps=3"));
        for (int left = 3; left >= 2; --left) {
            QVERIFY(window.click(entries().back()));
            AWAIT(entries().size() == left);
        }
        // The table removes many at once, so it asks first.
        QVERIFY(window.click("all runs"));
        AWAIT_EQUAL(table_column(window, "@state").count("queued"), 2);
        window.visible<QTableView>("run table")->selectAll();
        QVERIFY(window.click("unqueue runs"));
        AWAIT(window.shows_text("Remove 2 runs from the queue?"));
        QVERIFY(window.click("confirm"));
        AWAIT_EQUAL(table_column(window, "@name"), QStringList{"busy"});
        QCOMPARE(known_runs().size(), 1);
    }
};

REINS_TEST_SUITE(QueueListTest)
#include "queue_list_test.moc"
