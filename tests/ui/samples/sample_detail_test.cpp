// The selected sample's text, rewards and columns.
#include <QAbstractItemModel>
#include <QApplication>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTableView>
#include <QTextEdit>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"

using namespace reins;
using namespace reins::test;

class SampleDetailTest : public QObject {
    Q_OBJECT

private slots:
    void the_keyboard_leads_from_a_step_to_its_best_sample_as_plain_text() {
        const PrivateHome home;
        const WrittenRun written("ended");
        const std::string markup = "<b>bold</b> &amp;\n<img src=x>";
        for (const int step : {1, 2, 3}) {
            written.add_step(step, step * 111);
            written.add_sample(step, "dull", 0);
            written.add_sample(step, step == 2 ? markup : "fine", 1);
        }
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("333"), kTimeoutMs);
        window.press(Qt::Key_1);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Left);
        QVERIFY(window.shows_text("222") && window.shows_text("Step 2"));

        QVERIFY(window.click("step samples"));
        const QAbstractItemModel& samples = window.run()->samples();
        QTRY_VERIFY_WITH_TIMEOUT(samples.rowCount() == 2 && window.run()->samples().at(0)->reward == 1,
                                 kTimeoutMs);
        window.visible<QTableView>("Samples")->setFocus(Qt::TabFocusReason);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Home, Qt::ControlModifier);
        QTRY_COMPARE_WITH_TIMEOUT(window.visible<QPlainTextEdit>("Response")->toPlainText().toStdString(),
                                  markup, kTimeoutMs);

        QVERIFY(window.type("sample filter", "no such words"));
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("No sample matches"), kTimeoutMs);
    }

    void a_sample_shows_both_passes_in_order_and_each_rewards_fields() {
        const PrivateHome home;
        const WrittenRun written("passes");
        written.add({.id = "train-1-0",
                     .step = 1,
                     .columns = {{"second_prompt", "bare"}, {"second_response", "4"}},
                     .prompt = "2 + 2?",
                     .response = "5",
                     .advantage = 1});
        written.add({.id = "train-1-0-2",
                     .step = 1,
                     .pass = 1,
                     .columns = {{"first_prompt", "2 + 2?"},
                                 {"first_response", "5"},
                                 {"topic", "<b>sums</b>"},
                                 {"judge/failure", "timed out"},
                                 {"math/answer", "4"}},
                     .prompt = "Sure?",
                     .response = "4",
                     .reward = 3,
                     .rewards = {{"math", 3}, {"judge", std::nullopt}}});
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && window.run()->samples().rowCount() == 2, kTimeoutMs);
        window.press(Qt::Key_2);
        auto* table = window.visible<QTableView>("Samples");
        QVERIFY(!table->isColumnHidden(app::SampleTable::Pass) &&
                table->isColumnHidden(app::SampleTable::Data));
        for (const int row : {0, 1}) {
            QVERIFY(window.select_sample(row));
            QTRY_VERIFY_WITH_TIMEOUT(window.visible("first scored") && window.visible("second scored"),
                                     kTimeoutMs);
            QTRY_COMPARE_WITH_TIMEOUT(window.visible<QLabel>("sample id")->text(),
                                      row == 0 ? "train-1-0" : "train-1-0-2", kTimeoutMs);
            QStringList shown;
            for (const char* name : {"Prompt", "Response", "Second prompt", "Second response"})
                shown << window.visible<QPlainTextEdit>(name)->toPlainText();
            for (const char* name : {"first scored", "first trained", "second scored", "second trained"})
                shown << window.badge_text(name);
            QCOMPARE(shown.join('|'), "2 + 2?|5|Sure?|4|not scored|trained|scored 3|not trained");
            QCOMPARE(window.visible("first selected") != nullptr, row == 0);
            QCOMPARE(window.visible("second selected") != nullptr, row == 1);
        }
        const QString info = window.visible<QTextEdit>("Rewards and columns")->toPlainText().simplified();
        QVERIFY2(info.startsWith("Reward 3 math 3 answer 4 judge – failure timed out"), qPrintable(info));
        QVERIFY2(info.endsWith("Columns topic <b>sums</b>"), qPrintable(info));
    }

    void pairs_sort_by_margin_show_both_texts_and_filter_by_set() {
        const PrivateHome home;
        WrittenRun written("pairs");
        written.describe("reward_model");
        written.add_pair(1, 0, 9, 10);
        written.add_pair(1, 1, 3, 1);
        written.add_pair(1, 1, 7, 0, "hard");
        written.append(Stream::Metrics, to_line({{"step", 1}, {"loss/total", 0.5}}));
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("Step 1, pairs by margin") && window.shows_text("−1.00") &&
                                     window.shows_text("2.00"),
                                 kTimeoutMs);
        QVERIFY(window.click("step samples"));
        const app::SampleTable& samples = window.run()->samples();
        QTRY_VERIFY_WITH_TIMEOUT(
            !samples.is_searching() && samples.rowCount() == 6 && samples.at(0)->margin == 7, kTimeoutMs);
        const auto shown = [&](int row) -> QString {
            if (!window.select_sample(row) || window.visible("Chosen") == nullptr) return "not read yet";
            return window.visible<QPlainTextEdit>("Chosen")->toPlainText() + '|' +
                   window.visible<QPlainTextEdit>("Rejected")->toPlainText() + '|' +
                   window.badge_text("margin");
        };
        QTRY_COMPARE_WITH_TIMEOUT(shown(1), "hard1-chosen|hard1-rejected|margin 7, ranked right", kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(shown(2), "1-chosen|1-rejected|margin 2, ranked right", kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(shown(5), "0-chosen|0-rejected|margin −1, ranked wrong", kTimeoutMs);
        QVERIFY(window.choose("split filter", "Eval: hard"));
        QTRY_COMPARE_WITH_TIMEOUT(samples.rowCount(), 2, kTimeoutMs);
    }

    void a_sample_without_token_stats_says_why_it_has_no_length() {
        const PrivateHome home;
        const WrittenRun run("sparse");
        run.add({.id = "train-1-0", .step = 1, .split = "train", .response = "kept", .finish = "end"});
        DrivenWindow window(run.path());
        AWAIT(window.run() != nullptr && window.run()->samples().rowCount() == 1);
        window.press(Qt::Key_2);
        QVERIFY(window.select_sample(0));
        AWAIT(
            window.visible<QTextEdit>("Rewards and columns")->toPlainText().contains("samples.token_share"));
    }
};

REINS_TEST_SUITE(SampleDetailTest)
#include "sample_detail_test.moc"
