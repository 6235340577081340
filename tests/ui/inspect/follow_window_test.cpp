// Following an eval prompt over the steps.
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QPlainTextEdit>
#include <QTableView>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/inspect/inspect_driver.h"
#include "ui/inspect/step_chart.h"

using namespace reins;
using namespace reins::test;

class FollowWindowTest : public QObject {
    Q_OBJECT

private slots:
    void a_prompt_is_followed_live_and_beside_another_run() {
        const PrivateHome home;
        const WrittenRun other("followed too");
        add_eval_sample(other, 0, 0, "Sea?", "their start", 1);
        add_eval_sample(other, 5, 0, "Sea?", "their end", 7);
        const WrittenRun written("followed", RunState::Running);
        for (const int step : {0, 10}) {
            add_eval_sample(written, step, 0, "Sky?", "sky " + std::to_string(step), step);
            add_eval_sample(written, step, 1, "Sea?", "sea " + std::to_string(step), -step);
        }
        DrivenWindow window(written.path());
        QVERIFY(inspect(window, "Ctrl+H", "Follow a prompt"));
        const auto steps = [&] { return cells_of(window.visible<QTableView>("Evaluations")); };
        AWAIT_EQUAL(steps(), "0|0.00|sky 0\n10|10.00|sky 10");
        auto* prompts = window.visible<QTableView>("Eval prompts");
        const QAbstractItemModelTester prompt_tester(prompts->model());
        const QAbstractItemModelTester step_tester(window.visible<QTableView>("Evaluations")->model());
        QCOMPARE(cells_of(prompts), "Sky?|0.00|10.00\nSea?|0.00|−10.00");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Down);
        AWAIT_EQUAL(text_in(window, "Followed response"), "sea 10");

        add_eval_sample(written, 20, 1, "Sea?", "sea 20", 3);
        AWAIT(window.choose("beside", "Beside followed too"));
        AWAIT_EQUAL(
            steps(),
            "0|0.00|sea 0|1.00|their start\n5|||7.00|their end\n10|−10.00|sea 10||\n20|3.00|sea 20||");
        const auto& lines = static_cast<ui::StepChart*>(window.visible("Its reward"))->lines();
        QCOMPARE(lines[0].points.values, QList<double>({0, -10, 3}));
        QCOMPARE(lines[1].points.steps, QList<double>({0, 5}));
        QTest::keyClick(window.visible("Evaluations"), Qt::Key_Home, Qt::ControlModifier);
        AWAIT_EQUAL(text_in(window, "Followed response") + '|' + text_in(window, "Other run's response"),
                    "sea 0|their start");

        QTest::keyClick(prompts, Qt::Key_Up);
        AWAIT(window.visible<QPlainTextEdit>("Other run's response")
                  ->placeholderText()
                  .contains("is not in that run's eval set"));
    }
};

REINS_TEST_SUITE(FollowWindowTest)
#include "follow_window_test.moc"
