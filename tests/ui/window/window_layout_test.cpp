// The window's size and remembered layout.
#include <QSplitter>
#include <QSplitterHandle>
#include <QTabWidget>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "ui/run/run_view.h"

using namespace reins;
using namespace reins::test;

class WindowLayoutTest : public QObject {
    Q_OBJECT

private slots:
    void the_layout_is_remembered() {
        const PrivateHome home;
        const WrittenRun run("any");
        // From 224. Qt adds the 2 pixels by which a handle without width reaches over its neighbour.
        constexpr int dragged_width = 224 - 12 - 2;
        {
            DrivenWindow window;
            QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "finished", kTimeoutMs);
            QSplitterHandle* handle = window.visible<QSplitter>("sidebar")->handle(1);
            const QPoint grip = handle->rect().center();
            QTest::mousePress(handle, Qt::LeftButton, {}, grip);
            QTest::mouseMove(handle, grip + QPoint(-12, 0));
            QTest::mouseRelease(handle, Qt::LeftButton, {}, grip);
            QCOMPARE(window.visible<QSplitter>("sidebar")->sizes().front(), dragged_width);
            window.press(Qt::Key_5);
            window.resize(1200, 640);
            QVERIFY(window.close());
        }
        ui::MainWindow window;
        window.open(run.path());
        window.show();
        QCOMPARE(window.height(), 640);
        QTRY_VERIFY_WITH_TIMEOUT(window.findChild<ui::RunView*>(), kTimeoutMs);
        QCOMPARE(window.findChild<QSplitter*>("sidebar")->sizes().front(), dragged_width);
        QCOMPARE(window.findChild<ui::RunView*>()->findChild<QTabWidget*>()->currentIndex(),
                 ui::RunView::Ranks);
    }

    void every_screen_fits_1280_by_720_with_64_ranks() {
        const PrivateHome home;
        WrittenRun written(std::string(200, 'n'));
        for (int rank = 0; rank < 64; ++rank) written.status.ranks.push_back({.rank = rank});
        written.status.diagnosis = {1, std::string(5000, 'w'), "log"};
        written.publish(RunState::Failed);
        written.add_step(1, 1);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("Step 1"), kTimeoutMs);
        for (const Qt::Key key :
             {Qt::Key_2, Qt::Key_3, Qt::Key_4, Qt::Key_5, Qt::Key_6, Qt::Key_7, Qt::Key_N}) {
            window.press(key);
            QCoreApplication::processEvents();
            QCOMPARE(window.minimumSizeHint().expandedTo({1280, 720}), QSize(1280, 720));
        }
    }
};

REINS_TEST_SUITE(WindowLayoutTest)
#include "window_layout_test.moc"
