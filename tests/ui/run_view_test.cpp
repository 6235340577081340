// The run view's tabs, on run folders that the test writes.
#include <QApplication>
#include <QListView>
#include <QPlainTextEdit>
#include <QTableView>
#include <QTextEdit>

#include "app/run/attached_run.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/metric_card.h"

using namespace reins;
using namespace reins::test;

class RunViewTest : public QObject {
    Q_OBJECT

private slots:
    void the_first_start_offers_the_presets() {
        const PrivateHome home;
        const DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("start offline") && window.seen("start sentiment"), kPatienceMs);
    }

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
        QTRY_VERIFY_WITH_TIMEOUT(window.says("333"), kPatienceMs);
        window.press(Qt::Key_1);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Left);
        QVERIFY(window.says("222") && window.says("Step 2"));

        QVERIFY(window.click("step samples"));
        const QAbstractItemModel& samples = window.run()->samples();
        QTRY_VERIFY_WITH_TIMEOUT(samples.rowCount() == 2 && window.run()->samples().at(0)->reward == 1,
                                 kPatienceMs);
        window.seen<QTableView>("Samples")->setFocus(Qt::TabFocusReason);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Home, Qt::ControlModifier);
        QTRY_COMPARE_WITH_TIMEOUT(window.seen<QPlainTextEdit>("Response")->toPlainText().toStdString(),
                                  markup, kPatienceMs);

        QVERIFY(window.type("sample filter", "no such words"));
        QTRY_VERIFY_WITH_TIMEOUT(window.says("No sample matches"), kPatienceMs);
    }

    void a_failed_run_names_the_rank_and_shows_its_output() {
        const PrivateHome home;
        WrittenRun written("failed");
        written.status.ranks = {{.rank = 0}, {.rank = 1, .state = RankState::Dead}};
        written.status.diagnosis = {1, "Rank 1 was killed.", "last words"};
        written.publish(RunState::Failed);
        write_file_atomically(written.folder.rank_log(1), "first words\nlast words\n");
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("Rank 1 was killed."), kPatienceMs);
        QCOMPARE(window.seen<QAbstractButton>("pause")->text(), "Resume");
        QVERIFY(!window.seen("stop")->isEnabled());
        window.press(Qt::Key_3);
        QCOMPARE(window.seen<QPlainTextEdit>("End of the rank's output")->toPlainText(), "last words");
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("output 1"), kPatienceMs);
        QVERIFY(window.click("output 1"));
        QTRY_COMPARE_WITH_TIMEOUT(window.seen<QPlainTextEdit>("Rank output")->toPlainText(),
                                  "first words\nlast words\n", kPatienceMs);
    }

    void a_traceback_is_brief_in_the_banner_and_whole_on_the_ranks_page() {
        const PrivateHome home;
        WrittenRun written("broken");
        std::string text = "The reward \"mine\" failed.\nTraceback (most recent call last):\n";
        for (int i = 0; i < 200; ++i) text += "  File \"<b>r</b>.py\", line 3, in f\n";
        text += "KeyError: 'answer'";
        written.status.diagnosis = Diagnosis{.text = text};
        written.publish(RunState::Failed);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("failed.\nKeyError: 'answer'"), kPatienceMs);
        window.press(Qt::Key_3);
        QCOMPARE(window.seen<QPlainTextEdit>("Whole diagnosis")->toPlainText().toStdString(), text);
        QCoreApplication::processEvents();
        QVERIFY(window.minimumSizeHint().height() <= 720);
    }

    void curves_split_by_the_drawn_column_follow_the_run_and_can_be_joined() {
        const PrivateHome home;
        const WrittenRun written("controls", RunState::Running);
        write_file_atomically(written.folder.config(), R"({"data": {"draw": {"mood": ["up", "down"]}}})");
        const auto add = [&](int step, const char* mood, double reward) {
            written.add({.step = step, .split = "train", .columns = {{"mood", mood}}, .reward = reward});
        };
        add(1, "down", -1);
        add(1, "up", 2);
        written.add_step(1, 1);
        DrivenWindow window;
        using Lines = QList<QList<double>>;
        const auto lines = [&] {
            const auto* card = window.seen<ui::MetricCard>("reward/mean");
            return card != nullptr ? card->drawn_values() : Lines();
        };
        QTRY_COMPARE_WITH_TIMEOUT(lines(), Lines({{2}, {-1}}), kPatienceMs);
        add(1, "up", 4);
        add(2, "up", 8);
        written.add_step(2, 7);
        QTRY_COMPARE_WITH_TIMEOUT(lines(), Lines({{3, 8}, {-1}}), kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.seen<QLabel>("reward of up")->text(), "8", kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->samples().index(0, app::SampleTable::Data).data(), "up",
                                  kPatienceMs);

        QVERIFY(window.choose("split by", "nothing"));
        QTRY_COMPARE_WITH_TIMEOUT(lines(), Lines({{1, 7}}), kPatienceMs);
        QVERIFY(!window.seen("split legend"));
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
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && window.run()->samples().rowCount() == 2, kPatienceMs);
        window.press(Qt::Key_2);
        auto* table = window.seen<QTableView>("Samples");
        QVERIFY(!table->isColumnHidden(app::SampleTable::Pass) &&
                table->isColumnHidden(app::SampleTable::Data));
        for (const int row : {0, 1}) {
            QVERIFY(window.select_sample(row));
            QTRY_VERIFY_WITH_TIMEOUT(window.seen("first scored") && window.seen("second scored"),
                                     kPatienceMs);
            QTRY_COMPARE_WITH_TIMEOUT(window.seen<QLabel>("sample id")->text(),
                                      row == 0 ? "train-1-0" : "train-1-0-2", kPatienceMs);
            QStringList shown;
            for (const char* name : {"Prompt", "Response", "Second prompt", "Second response"})
                shown << window.seen<QPlainTextEdit>(name)->toPlainText();
            for (const char* name : {"first scored", "first trained", "second scored", "second trained"})
                shown << window.mark(name);
            QCOMPARE(shown.join('|'), "2 + 2?|5|Sure?|4|not scored|trained|scored 3|not trained");
            QCOMPARE(window.seen("first selected") != nullptr, row == 0);
            QCOMPARE(window.seen("second selected") != nullptr, row == 1);
        }
        const QString facts = window.seen<QTextEdit>("Rewards and columns")->toPlainText().simplified();
        QVERIFY2(facts.startsWith("Reward 3 math 3 answer 4 judge – failure timed out"), qPrintable(facts));
        QVERIFY2(facts.endsWith("Columns topic <b>sums</b>"), qPrintable(facts));
    }

    void a_preference_run_leads_with_its_own_metrics_and_draws_each_named_set() {
        const PrivateHome home;
        WrittenRun written("dpo");
        written.describe("dpo");
        for (const int step : {1, 2}) {
            written.append(Stream::Metrics, to_line({{"step", step},
                                                     {"loss/total", 1.0 / step},
                                                     {"preference/accuracy", 0.5},
                                                     {"eval/hard/loss/total", step + 2},
                                                     {"eval/easy/loss/total", step + 4},
                                                     {"eval/easy/pass@4", 0.25}}));
        }
        const DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("loss/total"), kPatienceMs);
        QStringList plots;
        for (const auto* card : window.findChildren<ui::MetricCard*>()) plots << card->objectName();
        plots.sort();
        QCOMPARE(plots.join(' '), "loss/total pass@4 preference/accuracy");
        QTRY_COMPARE_WITH_TIMEOUT(window.seen<ui::MetricCard>("loss/total")->drawn_sets(),
                                  QList<QList<double>>({{3, 4}, {5, 6}}), kPatienceMs);
        QCOMPARE(window.seen("sets of loss/total")->accessibleName(), "hard 4, easy 6");
        QVERIFY(!window.seen("sets of preference/accuracy"));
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
        QTRY_VERIFY_WITH_TIMEOUT(
            window.says("Step 1, pairs by margin") && window.says("−1.00") && window.says("2.00"),
            kPatienceMs);
        QVERIFY(window.click("step samples"));
        const app::SampleTable& samples = window.run()->samples();
        QTRY_VERIFY_WITH_TIMEOUT(
            !samples.is_searching() && samples.rowCount() == 6 && samples.at(0)->margin == 7, kPatienceMs);
        const auto shown = [&](int row) -> QString {
            if (!window.select_sample(row) || window.seen("Chosen") == nullptr) return "not read yet";
            return window.seen<QPlainTextEdit>("Chosen")->toPlainText() + '|' +
                   window.seen<QPlainTextEdit>("Rejected")->toPlainText() + '|' + window.mark("margin");
        };
        QTRY_COMPARE_WITH_TIMEOUT(shown(1), "hard1-chosen|hard1-rejected|margin 7, ranked right",
                                  kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(shown(2), "1-chosen|1-rejected|margin 2, ranked right", kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(shown(5), "0-chosen|0-rejected|margin −1, ranked wrong", kPatienceMs);
        QVERIFY(window.choose("split filter", "Eval: hard"));
        QTRY_COMPARE_WITH_TIMEOUT(samples.rowCount(), 2, kPatienceMs);
    }

    void among_64_ranks_the_troubled_one_is_shown_with_its_stack_and_its_waiting() {
        const PrivateHome home;
        WrittenRun written("large");
        for (int rank = 0; rank < 64; ++rank) {
            written.status.ranks.push_back(
                {.rank = rank,
                 .state = RankState::Waiting,
                 .heartbeat = {.gpu = GpuHealth{.celsius = 20 + rank},
                               .timeline = {{"generate", 1000, 6, 0.25}, {"reward", 1006, 4, 3}}}});
        }
        written.status.ranks[41].state = RankState::Stalled;
        written.status.ranks[41].heartbeat.reward = "judge";
        written.status.diagnosis = {41, "Rank 41 makes no progress.", "", "<b>poll</b>\nmain"};
        written.publish(RunState::Running);
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("bar 0") + ", " + window.mark("bar 1"),
                                  "rank 41 stalled, 63 ranks waiting", kPatienceMs);
        window.press(Qt::Key_3);
        QCOMPARE(window.mark("rank 41"), "stalled");
        QCOMPARE(window.seen("whereabouts")->accessibleName(), "In the reward judge");
        QCOMPARE(window.seen<QPlainTextEdit>("Stack")->toPlainText(), "<b>poll</b>\nmain");
        QVERIFY(
            window.seen<QAbstractButton>("stop")->toolTip().contains("A second press stops without saving"));
        QTest::keyClick(window.seen("rank tiles"), Qt::Key_Down);
        QCOMPARE(window.seen<QLabel>("Temperature")->text(), "69 °C");
        QCOMPARE(window.seen<QLabel>("Power")->text(), "–");

        QWidget* timeline = window.seen("timeline");
        for (const Qt::Key key : {Qt::Key_Left, Qt::Key_Down}) QTest::keyClick(timeline, key);
        QVERIFY(timeline->accessibleDescription().startsWith("Rank 1 · reward"));
        QVERIFY(timeline->accessibleDescription().endsWith("4 s, of which it waited 3 s"));
        QTest::keyClick(timeline, Qt::Key_Left);
        QVERIFY(timeline->accessibleDescription().endsWith("6 s, of which it waited 250 ms"));

        // A slow rank is a warning, and then all of the page is in view.
        written.status.ranks[41].state = RankState::Slow;
        written.status.diagnosis = {41, "Rank 41 is steadily slower."};
        written.publish(RunState::Running);
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("bar 0"), "rank 41 slow", kPatienceMs);
        QCOMPARE(window.seen("diagnosis")->property("role"), "warning");
        QVERIFY(window.seen<QAbstractButton>("stop")->toolTip().startsWith("Save"));
        QTRY_COMPARE_WITH_TIMEOUT(timeline->visibleRegion().boundingRect(), timeline->rect(), kPatienceMs);
    }

    void the_run_list_switches_runs_by_keyboard() {
        const PrivateHome home;
        const WrittenRun older("older", RunState::Stopped, 1);
        const WrittenRun newer("newer", RunState::Finished, 2);
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "finished", kPatienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(window.seen<QListView>("runs")->currentIndex().isValid(), kPatienceMs);
        window.press(Qt::Key_L);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Down);
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "stopped", kPatienceMs);
    }

    void every_screen_fits_1280_by_720_with_64_ranks() {
        const PrivateHome home;
        WrittenRun written(std::string(200, 'n'));
        for (int rank = 0; rank < 64; ++rank) written.status.ranks.push_back({.rank = rank});
        written.status.diagnosis = {1, std::string(5000, 'w'), "log"};
        written.publish(RunState::Failed);
        written.add_step(1, 1);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("Step 1"), kPatienceMs);
        for (const Qt::Key key : {Qt::Key_2, Qt::Key_3, Qt::Key_4, Qt::Key_5, Qt::Key_N}) {
            window.press(key);
            QCoreApplication::processEvents();
            QCOMPARE(window.minimumSizeHint().expandedTo({1280, 720}), QSize(1280, 720));
        }
    }
};

std::unique_ptr<QObject> run_view_suite() {
    return std::make_unique<RunViewTest>();
}

#include "run_view_test.moc"
