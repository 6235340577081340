// Several runs in the same plots.
#include <QAbstractItemModel>
#include <QAbstractItemModelTester>
#include <QListView>
#include <QScrollBar>
#include <QTableView>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/curves/plot_driver.h"
#include "tests/ui/driven_window.h"

using namespace reins;
using namespace reins::test;

class OverlaidRunsTest : public QObject {
    Q_OBJECT

private slots:
    void checked_runs_are_overlaid_live_with_the_settings_that_differ() {
        const PrivateHome home;
        const WrittenRun other("other", RunState::Running, 1);
        const WrittenRun shown("shown", RunState::Finished, 2);
        write_file_atomically(
            other.folder.config(),
            R"({"name": "a", "seed": 1, "optimizer": {"lr": 1e-5}, "rewards": [{"weight": 2}]})");
        write_file_atomically(
            shown.folder.config(),
            R"({"name": "b", "seed": 1, "optimizer": {"lr": 0.003}, "rewards": [{"weight": 1}]})");
        write_steps(other, 3, [](int step) { return Json{{"reward/mean", 10 * step}, {"grad/norm", 1}}; });
        write_steps(shown, 2, [](int step) { return Json{{"reward/mean", step}}; });
        DrivenWindow window(shown.path());
        auto* list = window.visible<QListView>("runs");
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 2) && list->model()->rowCount() == 2, kTimeoutMs);
        const QAbstractItemModel* runs = window.findChild<QTableView*>("Overlaid runs")->model();
        const QAbstractItemModelTester tester(window.findChild<QTableView*>("Overlaid runs")->model());
        const auto set_checked = [&](int row, Qt::CheckState state) {
            QVERIFY(list->model()->setData(list->model()->index(row, 0), state, Qt::CheckStateRole));
        };
        const auto row = [&](int at) {
            QStringList cells;
            for (int i = 0; i < runs->columnCount(); ++i)
                cells
                    << (at < 0 ? runs->headerData(i, Qt::Horizontal) : runs->index(at, i).data()).toString();
            return cells.join('|');
        };
        set_checked(0, Qt::Checked);
        set_checked(1, Qt::Checked);
        QTRY_COMPARE_WITH_TIMEOUT(lines_of(window), Lines({{1, 2}, {10, 20, 30}}), kTimeoutMs);
        other.add_step(4, 47);
        QTRY_COMPARE_WITH_TIMEOUT(row(1), "other|47|–|1 at step 3|1e-05|2", kTimeoutMs);
        QCOMPARE(row(-1), "Run|Reward|KL|Gradient norm|optimizer.lr|rewards[0].weight");
        QVERIFY(plot_shows(window, "reward/mean", 4, 47) && window.visible("grad/norm"));
        press_on(window, "reward/mean", Qt::Key_Left);
        QCOMPARE(row(0) + ' ' + row(1), "shown|1|–|–|0.003|1 other|10|–|1|1e-05|2");

        set_checked(1, Qt::Unchecked);
        QTRY_VERIFY_WITH_TIMEOUT(!window.visible("Overlaid runs") && !window.visible("grad/norm"),
                                 kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(lines_of(window), Lines({{1, 2}}), kTimeoutMs);
    }

    void ten_runs_keep_their_eval_curves_and_sort_by_them() {
        const PrivateHome home;
        for (int number = 0; number < 10; ++number) {
            write_steps(WrittenRun("run-" + std::to_string(number)), 10, [number](int step) {
                Json record{{"reward/mean", 0}};
                if (step % 5 == 0) record["eval/reward/mean"] = 3 * number + 3;
                return record;
            });
        }
        const DrivenWindow window(home.path("REINS_RUNS/run-0"));
        AWAIT(window.run() && window.runs().rowCount() == 10);
        for (int row = 0; row < 10; ++row) window.runs().set_checked(window.runs().at(row).address(), true);
        AWAIT_EQUAL(lines_of(window), Lines(10, QList<double>(10, 0)));
        auto* table = window.findChild<QTableView*>("Overlaid runs");
        AWAIT_EQUAL(table->model()->headerData(1, Qt::Horizontal).toString(), "Eval reward");
        window.findChild<app::CurveView*>()->refresh();
        QVERIFY(plot_shows(window, "reward/mean", 7.5, 27) && !plot_shows(window, "reward/mean", 7.5, 28.5));
        AWAIT_EQUAL(table->verticalScrollBar()->maximum(), 0);
        table->setCurrentIndex(table->model()->index(0, 1));
        for (int presses = 0; presses < 2; ++presses) QTest::keyClick(table, Qt::Key_S);
        QCOMPARE(table->model()->index(0, 0).data().toString(), "run-9");
        QCOMPARE(table->model()->index(9, 1).data().toString(), "3");
    }

    void the_settings_that_differ_follow_a_live_change_of_either_run() {
        const PrivateHome home;
        const WrittenRun other("other", RunState::Running, 1);
        const WrittenRun shown("shown", RunState::Running, 2);
        const auto set_rate = [](const WrittenRun& run, double rate) {
            write_file_atomically(run.folder.config(), to_line({{"optimizer", {{"lr", rate}}}}));
        };
        for (const WrittenRun* run : {&other, &shown}) {
            set_rate(*run, 0.5);
            run->add_step(1, 1);
        }
        const DrivenWindow window(shown.path());
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && window.runs().rowCount() == 2, kTimeoutMs);
        window.runs().set_checked(window.runs().at(1).address(), true);
        QTRY_COMPARE_WITH_TIMEOUT(lines_of(window), Lines({{1}, {1}}), kTimeoutMs);
        const QAbstractItemModel* runs = window.findChild<QTableView*>("Overlaid runs")->model();
        const auto rate_in = [&](int row) { return runs->index(row, 4).data().toString(); };
        set_rate(other, 0.25);
        QTRY_COMPARE_WITH_TIMEOUT(rate_in(1), "0.25", kTimeoutMs);
        set_rate(shown, 0.125);
        QTRY_COMPARE_WITH_TIMEOUT(rate_in(0), "0.125", kTimeoutMs);
    }
};

REINS_TEST_SUITE(OverlaidRunsTest)
#include "overlaid_runs_test.moc"
