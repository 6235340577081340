// The content of the runs table.
#include "app/home/run_table.h"

#include <QTest>
#include <cmath>

#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class RunTableTest : public QObject {
    Q_OBJECT

    static ListedRun scored(const QString& name, const QString& lr, double eval,
                            const QString& metric = "eval/reward/mean") {
        return {
            .folder = "/runs/" + name,
            .status = {.name = "any", .state = RunState::Finished, .started = 1},
            .settings = {{"optimizer.lr", lr}, {"algorithm.critic.lr", "0.5"}, {"policy.model", "org/Tiny"}},
            .eval = {{metric, eval}},
            .eval_metric = metric};
    }

    static QStringList cells(const RunTable& table, const QString& key) {
        const auto column = std::ranges::find(table.columns, key, &RunColumn::key);
        QStringList texts;
        if (column == table.columns.end()) return texts;
        for (const RunRow& row : table.rows) texts << row.cells.at(column - table.columns.begin()).text;
        return texts;
    }

private slots:
    void a_filter_compares_numbers_as_numbers() {
        std::vector runs{scored("a", "0.001", 1), scored("b", "0.0015", 2), scored("c", "1e-05", 3)};
        runs[1].tags = {"keep"};
        for (const auto& [filter, expected] : {std::pair{"lr=0.001", "a"},
                                               {"lr = 1e-3", "a"},
                                               {"LR=0.00001", "c"},
                                               {"lr<0.0015", "ac"},
                                               {"lr!=0.001", "bc"},
                                               {"lr=0.5", ""},
                                               {"critic.lr=.5", "abc"},
                                               {"eval>=2 tag:keep", "b"},
                                               {"tag!=keep", "ac"},
                                               {"model=tiny", "abc"},
                                               {"keep finished", "b"},
                                               {"lr=", "abc"},
                                               {"nothing=1", ""}})
            QCOMPARE(filter + cells(build_run_table(runs, {}, {.filter = filter}), "@name").join(""),
                     filter + QString(expected));
    }

    void only_settings_that_differ_get_a_column_and_missing_values_sort_last() {
        std::vector runs{scored("nan", "2", NAN), scored("none", "10", 0), scored("low", "1e-05", 9),
                         scored("high", "2", 10)};
        runs[1].eval.clear();
        const RunTable table = build_run_table(runs, {}, {.sort_by = "optimizer.lr", .descending = false});
        QCOMPARE(cells(table, "optimizer.lr"), QStringList({"1e-5", "2", "2", "10"}));
        QVERIFY(cells(table, "algorithm.critic.lr").isEmpty());
        QCOMPARE(cells(build_run_table(runs, {}, {.sort_by = "eval/reward/mean"}), "@name"),
                 QStringList({"high", "low", "nan", "none"}));
        QCOMPARE(
            cells(build_run_table(runs, {}, {.sort_by = "eval/reward/mean", .descending = false}), "@name"),
            QStringList({"low", "high", "nan", "none"}));
    }

    void the_star_goes_to_the_highest_reward_or_the_lowest_loss() {
        const QString loss = "eval/loss/total";
        QCOMPARE(cells(build_run_table({scored("a", "1", NAN), scored("b", "1", -1), scored("c", "1", -2)},
                                       {}, {}),
                       "@best"),
                 QStringList({"", "★", ""}));
        QCOMPARE(
            cells(build_run_table(
                      {scored("a", "1", 99), scored("b", "1", 2, loss), scored("c", "1", 1, loss)}, {}, {}),
                  "@best"),
            QStringList({"", "", "★"}));
    }

    void only_runs_with_the_same_eval_setup_compete_for_a_star() {
        std::vector runs{scored("a", "1", 1), scored("b", "2", 2), scored("c", "3", 99)};
        runs[2].eval_setup = "other";
        QCOMPARE(cells(build_run_table(runs, {}, {}), "@best"), QStringList({"", "★", ""}));
        QCOMPARE(cells(build_run_table(runs, {}, {.group_by = "optimizer.lr"}), "@best"),
                 QStringList({"", "★", ""}));
    }

    // 2, 4 and 9 have the mean 5, and the sample standard deviation √13 = 3.6.
    void a_group_has_the_mean_and_sample_standard_deviation_of_its_runs() {
        std::vector runs{scored("a", "1", 2), scored("b", "1", 4), scored("c", "1", 9), scored("d", "1", 0),
                         scored("e", "2", 6)};
        runs[3].eval.clear();
        runs[3].status.state = RunState::Running;
        const RunTable table = build_run_table(runs, {}, {.group_by = "optimizer.lr"});
        QCOMPARE(cells(table, "@name"), QStringList({"lr=1 (4)", "lr=2 (1)"}));
        QCOMPARE(cells(table, "eval/reward/mean"), QStringList({"5 ± 3.6", "6"}));
        QCOMPARE(cells(table, "@best"), QStringList({"", "★"}));
        QCOMPARE(cells(table, "@state"), QStringList({"1 running", "finished"}));
    }

    void a_downloaded_run_counts_once_in_its_group() {
        std::vector runs{scored("copy", "1", 0), scored("original", "1", 2), scored("other", "1", 4)};
        runs[0].created = runs[1].created = 7;
        runs[1].host = {"gpu1"};
        runs[1].status.step = 5;
        QCOMPARE(cells(build_run_table(runs, {}, {.group_by = "optimizer.lr"}), "eval/reward/mean"),
                 QStringList{"3 ± 1.4"});
    }

    void a_long_queue_is_one_row_and_a_run_that_failed_is_not_listed_twice() {
        std::vector<QueuedRun> queue(4, {.name = "waits", .sweep = "s"});
        queue.push_back({.name = "refused", .failed = true, .reason = "No data."});
        queue.push_back({.name = "a", .failed = true, .has_run = true});
        const std::vector runs{scored("a", "1", 1)};
        QCOMPARE(cells(build_run_table(runs, queue, {}), "@name"),
                 QStringList({"refused", "Queued (4)", "a"}));
        QCOMPARE(build_run_table(runs, queue, {.sweep = "s", .expanded = {"queue"}}).rows.size(), 5);
    }
};

REINS_TEST_SUITE(RunTableTest)
#include "run_table_test.moc"
