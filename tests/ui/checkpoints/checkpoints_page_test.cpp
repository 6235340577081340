// The Checkpoints tab, and training longer.
#include <QKeySequence>

#include "app/widgets/formatting.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/inspect/inspect_driver.h"
#include "tests/ui/inspect/trained_run.h"

using namespace reins;
using namespace reins::test;

class CheckpointsPageTest : public QObject, private TrainedRun {
    Q_OBJECT

    fs::path run_;

    static QString titles(const DrivenWindow& window) {
        QStringList all;
        for (const QString& row : cells_of(window.visible<QTableView>("Checkpoints")).split('\n'))
            all << row.section('|', 0, 0);
        return all.join("; ");
    }

private slots:
    // Only steps 0 and 3 are evaluated.
    void initTestCase() {
        QCOMPARE(train_real_run(), "");
        const std::string prompts = home_->path("prompts.txt").toStdString();
        run_ = runs_folder() / "lora";
        QCOMPARE(
            train("lora", {{"steps", 3},
                           {"policy", {{"lora", {{"rank", 2}}}}},
                           {"data", {{"train", prompts}, {"eval", prompts}}},
                           {"generation", {{"max_new_tokens", 4}}},
                           {"rewards", {{{"type", "regex"}, {"pattern", "[a-z]"}, {"measure", "count"}}}},
                           {"batch", {{"prompts", 4}, {"epochs", 1}}},
                           {"optimizer", {{"lr", 0.006}, {"schedule", "linear"}}},
                           {"checkpoint", {{"every", 1}}}}),
            "");
    }

    void the_run_menu_exports_the_model_merged_or_as_an_adapter() {
        DrivenWindow window(app::qt(run_));
        AWAIT(window.visible("train longer"));
        QTest::keySequence(&window, QKeySequence("Ctrl+Shift+X"));
        AWAIT(window.visible("export dialog"));
        QVERIFY(window.type("export folder", app::qt(run_)) && window.click("confirm"));
        AWAIT(window.shows_text("not an empty folder"));
        const QString merged = home_->path("models/merged");
        QVERIFY(window.type("export folder", merged) && window.click("confirm"));
        AWAIT(window.shows_text("Exported step 3 to " + merged));
        QVERIFY(fs::exists(merged.toStdString() + "/model.safetensors"));

        const QString adapter = home_->path("models/adapter");
        QVERIFY(window.click("export checkpoint") && window.choose("exported checkpoint", "Step 2"));
        QVERIFY(window.choose("export form", "Adapter only") && window.type("export folder", adapter) &&
                window.click("confirm"));
        AWAIT(window.shows_text("Exported step 2 to " + adapter));
        QVERIFY(fs::exists(adapter.toStdString() + "/adapter_model.safetensors"));
    }

    void a_checkpoint_is_evaluated_pinned_deleted_and_forked_by_keyboard() {
        DrivenWindow window(app::qt(run_));
        AWAIT(window.visible("train longer"));
        window.press(Qt::Key_4);
        AWAIT_EQUAL(titles(window), "Step 3 (best, latest); Step 2; Step 1");
        auto* table = window.visible<QTableView>("Checkpoints");
        AWAIT(table->hasFocus());
        const auto press = [&](Qt::Key key) { QTest::keyClick(table, key); };
        const auto eval_reward = [&] { return table->model()->index(1, 2).data().toString(); };
        press(Qt::Key_Down);
        QCOMPARE(eval_reward(), app::format_fixed_number({}));
        press(Qt::Key_E);
        AWAIT(window.shows_text("Evaluated step 2. Eval reward"));
        const Json saved = read_json_file(run_ / "checkpoints" / "step-000002" / "eval.json");
        AWAIT_EQUAL(eval_reward(),
                    app::format_fixed_number(saved["metrics"]["eval/reward/mean"].get<double>()));

        press(Qt::Key_P);
        AWAIT(titles(window).contains("pinned"));
        QVERIFY(!window.click("delete checkpoint"));
        press(Qt::Key_Down);
        press(Qt::Key_Delete);
        AWAIT(window.shows_text("Delete the checkpoint of step 1?"));
        QVERIFY(fs::exists(run_ / "checkpoints" / "step-000001") && window.click("confirm"));
        AWAIT_EQUAL(table->model()->rowCount(), 2);
        QVERIFY(!fs::exists(run_ / "checkpoints" / "step-000001"));

        table->setCurrentIndex(table->model()->index(1, 0));
        QVERIFY(window.click("fork from checkpoint"));
        AWAIT(window.visible("fork checkpoint"));
        QVERIFY(window.visible<QComboBox>("fork checkpoint")->currentText().contains("2"));
    }

    // A linear schedule gives step s of n the rate lr × (n − s + 1) / n.
    void training_longer_says_what_the_learning_rate_then_does() {
        DrivenWindow window(app::qt(run_));
        AWAIT(window.visible("train longer"));
        window.press(Qt::Key_4);
        AWAIT(titles(window).startsWith("Step 3"));
        window.press(Qt::Key_1);
        QVERIFY(window.click("train longer"));
        QVERIFY(window.type("more steps", "0") && !window.click("confirm"));
        QVERIFY(window.type("more steps", "3"));
        QVERIFY(window.shows_text("goes from 0.002 to 0.003, and then decays to 0.001"));
        QVERIFY(window.click("confirm"));
        AWAIT(window.run()->status()->state == RunState::Finished && window.run()->status()->step == 6);
        const std::vector<Json> metrics = rows_in(run_ / "metrics.jsonl");
        for (const auto& [step, rate] : {std::pair(3, 0.002), std::pair(4, 0.003), std::pair(6, 0.001)})
            QCOMPARE(metrics.at(step)["optimizer/lr"].get<double>(), rate);

        // The tab last listed the checkpoints before these steps.
        AWAIT(window.findChild<QAction*>("export model")->isEnabled());
        window.findChild<QAction*>("export model")->trigger();
        AWAIT(window.visible("export dialog"));
        QVERIFY(window.visible<QComboBox>("exported checkpoint")->itemText(0).startsWith("Step 6"));
        QVERIFY(window.type("export folder", app::qt(run_)) && window.click("confirm"));
        window.open(kHomeScreen);
        AWAIT(window.visible("export failed") && window.shows_text("not an empty folder"));
    }
};

REINS_TEST_SUITE(CheckpointsPageTest)
#include "checkpoints_page_test.moc"
