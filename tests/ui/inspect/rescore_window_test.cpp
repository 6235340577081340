// Rescoring stored samples with another reward.
#include <QAbstractItemModelTester>
#include <QTableView>

#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/inspect/inspect_driver.h"
#include "tests/ui/inspect/trained_run.h"
#include "ui/inspect/step_chart.h"

using namespace reins;
using namespace reins::test;

class RescoreWindowTest : public QObject, private TrainedRun {
    Q_OBJECT

private slots:
    void initTestCase() { QCOMPARE(train_real_run(), ""); }

    void rescoring_compares_a_new_reward_with_the_stored_one() {
        const WrittenRun written("rescored");
        for (const char* name : {"manifest.json", "config.json"})
            fs::copy_file(real_ / name, written.folder.root() / name, fs::copy_options::overwrite_existing);
        int index = 0;
        for (const auto& [step, response, letters] :
             {std::tuple{1, "ab!", 2}, {1, "c!", 1}, {2, "abcdef", 6}, {2, "!!", 0}}) {
            written.add({.id = "train-" + std::to_string(index++),
                         .step = step,
                         .split = "train",
                         .prompt = "Say",
                         .response = response,
                         .finish = "end",
                         .reward = letters});
        }
        DrivenWindow window(written.path());
        QWidget* rescore = inspect(window, "Ctrl+Shift+R", "Rescore");
        QVERIFY(rescore);
        QVERIFY(window.type("rewards[0].pattern", "("));
        QVERIFY(window.click("rescore"));
        AWAIT(window.shows_text("rewards[0].pattern"));

        QVERIFY(window.type("rewards[0].pattern", "!"));
        QTest::keyClick(rescore, Qt::Key_Return, Qt::ControlModifier);
        AWAIT_EQUAL(cells_of(window.visible<QTableView>("Greatest changes")),
                    "train-2|2|6.00|0.00|−6.00\ntrain-3|2|0.00|2.00|+2.00\ntrain-0|1|2.00|1.00|−1.00");
        const QAbstractItemModelTester tester(window.visible<QTableView>("Greatest changes")->model());
        QCOMPARE(window.visible("rescored")->accessibleName(), "4 samples · 3 changed");
        const auto& lines = static_cast<ui::StepChart*>(window.visible("Mean reward"))->lines();
        QCOMPARE(lines[0].points.values, QList<double>({1, 1}));
        QCOMPARE(lines[1].points.values, QList<double>({1.5, 3}));
        QTest::keyClick(window.visible("Greatest changes"), Qt::Key_Down);
        AWAIT_EQUAL(text_in(window, "Rescored response"), "!!");
    }
};

REINS_TEST_SUITE(RescoreWindowTest)
#include "rescore_window_test.moc"
