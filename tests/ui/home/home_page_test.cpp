// The home screen.
#include <QAbstractItemModelTester>
#include <QAction>
#include <QMenu>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/home/run_table_driver.h"

using namespace reins;
using namespace reins::test;

class HomePageTest : public QObject {
    Q_OBJECT

    static RunFolder write_swept(const std::string& name, double lr, int seed, double eval, double started) {
        const WrittenRun run(name, RunState::Finished, started);
        write_file_atomically(run.folder.config(),
                              to_pretty({{"seed", seed},
                                         {"policy", {{"model", "Qwen/Qwen3-0.6B"}, {"lora", {{"rank", 16}}}}},
                                         {"algorithm", {{"name", "grpo"}}},
                                         {"optimizer", {{"lr", lr}}}}));
        run.append(Stream::Metrics, to_line({{"step", 1}, {"reward/mean", 1}, {"eval/reward/mean", eval}}));
        write_label(run.folder, {.sweep = "rates"});
        return run.folder;
    }

    static void write_sweep() {
        write_swept("a", 1e-3, 1, 1, 1);
        write_swept("b", 1e-3, 2, 9, 2);
        write_swept("c", 3e-5, 1, 5, 3);
        write_swept("d", 3e-5, 2, 7, 4);
    }

private slots:
    void a_sweep_is_sorted_grouped_filtered_and_overlaid() {
        const PrivateHome home;
        write_sweep();
        DrivenWindow window(kHomeScreen);
        const QAbstractItemModelTester tester(window.findChild<app::RunTableModel*>());
        AWAIT_EQUAL(table_column(window, "@name"), QStringList({"d", "c", "b", "a"}));
        QVERIFY(!window.visible("runs") && window.visible("compare"));
        QVERIFY(click_table_row(window, "c") && click_table_row(window, "a", Qt::ControlModifier));
        click_table_header(window, "eval/reward/mean");
        AWAIT_EQUAL(table_column(window, "@name"), QStringList({"b", "d", "c", "a"}));
        QCOMPARE(window.visible<QPushButton>("overlay runs")->text(), "Overlay 2 runs");
        QTest::keyClick(window.visible("run table"), Qt::Key_Escape);

        QVERIFY(window.choose("group by", "Group by lr"));
        AWAIT_EQUAL(table_column(window, "@name"), QStringList({"lr=3e-5 (2)", "lr=0.001 (2)"}));
        QVERIFY(click_table_row(window, "lr=3e-5 (2)"));
        QTest::keyClick(window.visible("run table"), Qt::Key_Right);
        AWAIT_EQUAL(table_column(window, "@name"), QStringList({"lr=3e-5 (2)", "d", "c", "lr=0.001 (2)"}));
        QVERIFY(window.choose("group by", "No grouping") && window.type("table filter", "lr=7"));
        AWAIT(window.shows_text("No run matches"));
        QTest::keyClick(window.visible("table filter"), Qt::Key_Escape);
        AWAIT_EQUAL(table_column(window, "@name").size(), 4);

        QVERIFY(window.choose("sweep or tag", "Sweep: rates") && window.click("overlay runs"));
        QCOMPARE(window.run()->name(), "b");
        QCOMPARE(window.runs().checked().size(), 4);
        QTest::keyClick(&window, Qt::Key_Home, Qt::AltModifier);
        AWAIT(window.visible("run table") && window.run() == nullptr);
        QVERIFY(click_table_row(window, "c") && click_table_row(window, "d", Qt::ControlModifier) &&
                click_table_row(window, "d", Qt::ControlModifier));
        QTest::keyClick(window.visible("run table"), Qt::Key_Return);
        QCOMPARE(window.run()->name(), "c");
        QVERIFY(window.runs().checked().empty() && window.click("all runs") && window.visible("run table"));
    }

    void tags_and_the_choice_of_columns_are_kept() {
        const PrivateHome home;
        write_sweep();
        const RunFolder first(runs_folder() / "a");
        write_label(first, {.tags = {"own"}});
        {
            DrivenWindow window(kHomeScreen);
            AWAIT_EQUAL(table_column(window, "seed").size(), 4);
            QVERIFY(click_table_row(window, "a") && click_table_row(window, "c", Qt::ControlModifier));
            QVERIFY(window.click("tag runs") && window.type("run tags", "-x, <b>") &&
                    window.click("confirm"));
            AWAIT_EQUAL(table_column(window, "@tags"), QStringList({"", "-x, <b>", "", "own, -x, <b>"}));
            QVERIFY(window.click("tag runs") && window.type("run tags", "<b>") && window.click("confirm"));
            AWAIT_EQUAL(table_column(window, "@tags"), QStringList({"", "<b>", "", "own, <b>"}));
            QVERIFY(window.choose("sweep or tag", "Tag: <b>"));
            AWAIT_EQUAL(table_column(window, "@name"), QStringList({"c", "a"}));
            QVERIFY(window.click("columns"));
            window.findChild<QAction*>("column @model")->trigger();
            window.findChild<QMenu*>("columns menu")->close();
            AWAIT(table_column(window, "@model").isEmpty());
            QVERIFY(window.close());
        }
        const DrivenWindow window(kHomeScreen);
        AWAIT_EQUAL(table_column(window, "@name").size(), 4);
        QVERIFY(table_column(window, "@model").isEmpty());
    }

    void the_table_replaces_the_first_start_page_and_a_stray_folder_offers_no_action() {
        const PrivateHome home;
        DrivenWindow window(kHomeScreen);
        AWAIT(window.runs().is_loaded() && window.visible("all runs") && !window.visible("run table"));
        fs::create_directories(runs_folder() / "photos");
        AWAIT_EQUAL(table_column(window, "@name"), QStringList{"photos"});
        QVERIFY(table_column(window, "@model").front().contains("not a run"));
        QVERIFY(click_table_row(window, "photos"));
        QTest::keyClick(window.visible("run table"), Qt::Key_Return);
        QVERIFY(window.run() == nullptr);
        for (const QAction* action : window.visible("run table")->actions())
            QVERIFY2(!action->isEnabled(), qPrintable(action->objectName()));
    }

    void a_forks_header_links_to_its_parent_unless_a_newer_run_took_the_folder() {
        const PrivateHome home;
        const RunFolder parent = write_swept("parent", 1e-3, 1, 1, 1);
        const RunFolder child = write_swept("child", 1e-3, 1, 1, 2);
        write_label(parent, {.title = "R&D"});
        write_file_atomically(child.manifest(),
                              to_pretty({{"format", 1},
                                         {"created", 5},
                                         {"parent", {{"run", parent.root().string()}, {"step", 40}}}}));
        DrivenWindow window("child");
        AWAIT(window.shows_text("GRPO · Qwen3-0.6B + LoRA 16") && window.shows_text("at step 40"));
        QVERIFY(window.click_soon("parent run"));
        AWAIT_EQUAL(window.run()->name(), "R&D");
        QVERIFY(!window.shows_text("forked from"));

        write_file_atomically(parent.manifest(), R"({"format": 1, "created": 6})");
        window.open("child");
        AWAIT(window.shows_text("forked from parent") && !window.visible("parent run"));
    }

    void a_watched_runs_configuration_does_not_claim_every_setting() {
        const PrivateHome home;
        WrittenRun run("trl");
        run.status.watched = "TRL's GRPOTrainer";
        run.publish(RunState::Finished);
        const DrivenWindow window;
        AWAIT(std::ranges::any_of(window.findChildren<QLabel*>(), [](const QLabel* label) {
            return label->text().contains("The main settings of TRL's GRPOTrainer");
        }));
    }
};

REINS_TEST_SUITE(HomePageTest)
#include "home_page_test.moc"
