// Setting up a new run: the empty form, several rewards, and a sweep.
#include <QLineEdit>
#include <algorithm>

#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"
#include "ui/home/home_page.h"

using namespace reins;
using namespace reins::test;

class NewRunTest : public QObject {
    Q_OBJECT

private slots:
    void unsaved_edits_are_never_dropped_silently() {
        const PrivateHome home;
        EditorWindow window;
        QVERIFY(window.type("seed", "42"));
        window.press(Qt::Key_N);
        QVERIFY(window.given("seed") == "42" && window.shows_text("have not been saved or started"));
        window.editor().open("sft");
        AWAIT(window.shows_text("Undo (Ctrl+Z) brings it back"));
        window.press(Qt::Key_Z);
        QCOMPARE(window.given("seed"), "42");
        window.press(Qt::Key_N);
        QVERIFY(window.click("empty form") && window.given("policy.model") == "absent");
        QVERIFY(!window.editor().has_unsaved_changes() && !window.visible("empty form"));
    }

    void the_badge_counts_an_error_in_the_json_text() {
        const PrivateHome home;
        EditorWindow window;
        AWAIT(window.is_ready());
        window.press(Qt::Key_J);
        QTest::keyClick(window.visible("json"), Qt::Key_Comma);
        QCOMPARE(window.badge_text("verdict"), "1 to fix");
        QVERIFY(window.click("revert json"));
        AWAIT(window.is_ready());
    }

    void a_second_python_reward_is_named_after_its_function_and_cards_fold() {
        const PrivateHome home;
        const EditorWindow window(
            {R"(rewards=[{"type": "python", "file": "/r.py", "function": "correct"}])"});
        QVERIFY(window.click("add reward") && window.choose("rewards[1].type", "python"));
        QVERIFY(window.type("rewards[1].file", "/r.py") && window.type("rewards[1].function", "tidy"));
        QVERIFY(!window.shows_text("is taken"));
        QCOMPARE(window.visible<QLineEdit>("rewards[0].name")->placeholderText(), "correct");
        QVERIFY(window.visible<QPushButton>("fold Reward 2")->text().startsWith("Reward 2: tidy"));
        QVERIFY(window.click("fold Reward 1"));
        QVERIFY(!window.visible("rewards[0].file") && window.visible("rewards[1].file"));
        QVERIFY(window.click("remove reward 0"));
        AWAIT(window.visible("rewards[0].function"));
    }

    void a_models_whole_name_fits_its_field() {
        const PrivateHome home;
        const EditorWindow window({"policy.model=HuggingFaceTB/SmolLM2-360M-Instruct"});
        const auto* field = window.visible<QLineEdit>("policy.model");
        AWAIT(field->width() > field->fontMetrics().horizontalAdvance(field->text()) + 40);
    }

    void numbers_with_commas_and_spaces_are_a_sweep() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.type("steps", "1,000") && window.given("steps") == "\"1,000\"");
        window.visible("seed")->setFocus();
        QVERIFY(window.type("seed", "1, "));
        QTest::keyClicks(QApplication::focusWidget(), "2, 3");
        QCOMPARE(window.given("seed"), "[1,2,3]");
    }

    void the_sweep_dialog_proposes_nine_runs() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.click("sweep") && window.label("sweep summary") == "3 × 3 = 9 runs");
        QVERIFY(window.type("sweep values 0", "0.01, fast") && !window.click("confirm"));
        QVERIFY(window.type("sweep values 0", "0.01,0.02") && window.click("keep sweep"));
        QVERIFY(window.given("optimizer.lr") == "[0.01,0.02]" && window.given("seed") == "[0,1,2]");
        QCOMPARE(window.visible<QPushButton>("queue")->text(), "Queue 6 runs");
    }

    void a_queued_sweep_leads_to_the_runs_table() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.click("sweep") && window.type("sweep values 0", "") &&
                window.type("sweep values 1", "1, 2"));
        QVERIFY(window.click("confirm"));
        AWAIT(window.findChild<ui::HomePage*>()->isVisible());
        QVERIFY(!window.editor().has_unsaved_changes());
        const auto is_finished = [](const app::ListedRun& run) {
            return run.status.state == RunState::Finished;
        };
        AWAIT_EQUAL(std::ranges::count_if(app::list_runs(), is_finished), 2);
    }
};

REINS_TEST_SUITE(NewRunTest)
#include "new_run_test.moc"
