// The Prompts tab, and forking without some prompts.
#include <QFileDialog>
#include <QProcess>
#include <QTabBar>

#include "app/editor/fork_plan.h"
#include "app/prompts/prompt_table.h"
#include "schema/config/config_file.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/hosts/loopback_host.h"
#include "ui/run/run_view.h"

using namespace reins;
using namespace reins::test;

struct PromptsTab : DrivenWindow {
    explicit PromptsTab(const QString& folder) : DrivenWindow(folder) {
        if (QTest::qWaitFor([this] { return findChild<ui::RunView*>() != nullptr; }, kTimeoutMs))
            findChild<ui::RunView*>()->show_tab(ui::RunView::Prompts);
    }

    QTableView* table() const { return findChild<QTableView*>("Prompts"); }

    QString column(int number) const {
        QStringList cells;
        for (int row = 0; row < table()->model()->rowCount(); ++row)
            cells << table()->model()->index(row, number).data().toString();
        return cells.join('|');
    }

    void click_row(int row, Qt::KeyboardModifiers keys = {}) const {
        const QRect cell = table()->visualRect(table()->model()->index(row, app::PromptTable::Prompt));
        QTest::mouseClick(table()->viewport(), Qt::LeftButton, keys, cell.center());
    }
};

class PromptsPageTest : public QObject {
    Q_OBJECT

    using Table = app::PromptTable;

    static void add_visit(const WrittenRun& run, int step, int64_t row, double reward) {
        for (int member = 0; member < 2; ++member) {
            run.add({.step = step,
                     .split = "train",
                     .row = row,
                     .prompt = "<b>Q" + std::to_string(row),
                     .reward = reward});
        }
    }

private slots:
    void prompts_are_classified_filtered_sorted_and_opened() {
        const PrivateHome home;
        const WrittenRun written("ledger", RunState::Running);
        PromptsTab window(written.path());
        AWAIT(window.shows_text("No prompts yet"));
        for (const int step : {1, 2}) {
            add_visit(written, step, 4, 0);
            add_visit(written, step, 7, step - 1);
            add_visit(written, step, 9, 1);
        }
        AWAIT_EQUAL(window.column(Table::Class), "Never solved|Learned|Always solved");
        QCOMPARE(window.column(Table::Prompt), "<b>Q4|<b>Q7|<b>Q9");
        QVERIFY(window.shows_text("A sample is solved if the total reward"));
        window.table()->sortByColumn(Table::Solved, Qt::DescendingOrder);
        AWAIT_EQUAL(window.column(Table::Solved), "4 of 4|2 of 4|0 of 4");

        // New samples must not move other prompts into a selection.
        window.click_row(2);
        add_visit(written, 3, 5, 1);
        AWAIT(window.shows_text("Updates are paused"));
        QCOMPARE(window.column(Table::Row), "9|7|4");
        QVERIFY(!window.visible("fork without prompts")->isEnabled());  // it has no checkpoint
        QTest::keyClick(window.table(), Qt::Key_Escape);
        AWAIT_EQUAL(window.column(Table::Row), "5|9|7|4");

        auto* classes = window.visible<QTabBar>("prompt classes");
        classes->setCurrentIndex(2);
        AWAIT_EQUAL(window.column(Table::Row), "4");
        QVERIFY(window.type("solved threshold", "2\n"));
        AWAIT_EQUAL(classes->tabText(2), "Never solved  4");
        QVERIFY(window.type("prompt filter", "q7"));
        AWAIT_EQUAL(window.column(Table::Row), "7");
        window.click_row(0);
        QVERIFY(window.click("open prompt samples"));
        AWAIT(window.shows_text("4 of 14 samples") && window.visible("chip row"));
    }

    void a_selection_is_exported_and_left_out_of_a_fork() {
        const PrivateHome home;
        const fs::path data = home.path("rows.txt").toStdString();
        write_file_atomically(data, "zero\none\ntwo\nthree\n");
        QStringList train{"train", "offline", "--set", "data.train=" + home.path("rows.txt")};
        for (const char* setting : {"steps=2", "checkpoint.every=1", "batch.prompts=4", "devices.ranks=1",
                                    "devices.threads=1", "data.eval=null", "generation.max_new_tokens=2"})
            train << "--set" << setting;
        QCOMPARE(QProcess::execute(program_path("reins").c_str(), train), 0);
        PromptsTab window(known_runs().at(0).root().c_str());
        AWAIT_EQUAL(window.column(Table::Prompt), "zero|one|two|three");
        window.click_row(1);
        window.click_row(3, Qt::ControlModifier);

        QVERIFY(window.click("export prompts"));
        auto* name = window.visible<QFileDialog>({})->findChild<QLineEdit*>("fileNameEdit");
        name->setText(home.path("two.jsonl"));
        QTest::keyClick(name, Qt::Key_Return);
        AWAIT(window.shows_text("Exported 2 prompts"));
        QCOMPARE(read_file(home.path("two.jsonl").toStdString()),
                 std::string("{\"prompt\":\"one\"}\n{\"prompt\":\"three\"}\n"));

        QVERIFY(window.click_soon("fork without prompts"));
        AWAIT(window.shows_text("Skips 2 rows of the training data: 1, 3"));
        QVERIFY(window.choose("fork checkpoint", "step 1"));
        AWAIT(window.shows_text("trains from step 2 on"));
        QVERIFY(window.click_soon("start"));
        AWAIT_EQUAL(window.badge_text("run state"), "finished");
        window.findChild<ui::RunView*>()->show_tab(ui::RunView::Prompts);
        AWAIT_EQUAL(window.column(Table::Visits), "2|1|2|1");
        QCOMPARE(window.column(Table::Class).count("excluded"), 2);
    }

    void a_remote_runs_prompts_are_listed() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far");
        for (const int step : {1, 2}) add_visit(written, step, 3, 2 - step);
        app::SampleService service({"box"}, written.path());
        Table prompts(service, nullptr);
        prompts.set_visible(true);
        AWAIT_EQUAL(prompts.index(0, Table::Class).data().toString(), "Forgotten");
    }

    void a_long_list_of_rows_is_split_over_arguments() {
        app::ForkPlan plan;
        plan.config = resolve_config(load_config("offline")).document;
        plan.rows_fingerprint = "the parent's data";
        for (qint64 row = 0; row < 50'000; ++row) plan.without << 2 * row;
        const QStringList command = plan.command(plan.document());
        QList<qint64> passed;
        for (qsizetype i = 1; i < command.size(); ++i) {
            QVERIFY(command[i].size() < 131'072);  // Linux's MAX_ARG_STRLEN
            if (command[i - 1] != "--without") continue;
            for (const QString& row : command[i].split(',')) passed << row.toLongLong();
        }
        QVERIFY(passed == plan.without);
    }
};

REINS_TEST_SUITE(PromptsPageTest)
#include "prompts_page_test.moc"
