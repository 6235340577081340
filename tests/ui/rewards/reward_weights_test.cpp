// Named rewards in the Samples tab, a group side by side, and the preview of other weights.
#include <QHeaderView>
#include <QProcess>
#include <QSignalSpy>
#include <climits>

#include "app/editor/config_draft.h"
#include "base/json/json_lines.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/samples/samples_tab.h"
#include "ui/editor/fork_strip.h"
#include "ui/editor/run_editor.h"
#include "ui/tokens/long_text.h"

using namespace reins;
using namespace reins::test;

class RewardWeightsTest : public QObject {
    Q_OBJECT

    // Each step has one group. Its best response is correct but untidy, and its worst is the tidiest.
    static void write_groups(const WrittenRun& written, int steps) {
        write_file_atomically(written.folder.config(), R"({"version": 2, "algorithm": {"name": "grpo"},
            "batch": {"samples_per_prompt": 3},
            "rewards": [{"name": "correct", "type": "length", "weight": 1},
                        {"name": "<b>tidy</b>", "type": "length", "weight": 0.1}]})");
        for (int step = 1; step <= steps; ++step) {
            for (int i = 0; const auto& [correct, tidy] : {std::pair{0.0, 2.0}, {1.0, 0.0}, {0.5, 1.0}}) {
                const std::string response = "response " + std::to_string(i);
                written.append(Stream::Samples,
                               sample_line({.id = "train-" + std::to_string(step) + "-" + std::to_string(i++),
                                            .step = step,
                                            .split = "train",
                                            .prompt = "Why?",
                                            .response = response,
                                            .finish = "end",
                                            .reward = correct + 0.1 * tidy,
                                            .rewards = {{"correct", correct}, {"<b>tidy</b>", tidy}},
                                            .advantage = 2 * correct - 1,
                                            .length = 2}));
            }
            written.add_step(step, 0.6);
        }
    }

    static QString row_of(const QTableView* table, int row) {
        const QAbstractItemModel& model = *table->model();
        QStringList cells{model.headerData(row, Qt::Vertical).toString()};
        for (int column = 0; column < model.columnCount(); ++column)
            cells << model.index(row, column).data().toString();
        return cells.join(" | ");
    }

    static QString stat(const DrivenWindow& window, const QString& name) {
        const auto* label = window.visible<QLabel>(name);
        return label != nullptr && label->isEnabled() ? label->text() : QString();
    }

    static void train_two_rewards(const QStringList& more) {
        QStringList start{"train", "offline"};
        for (const char* setting :
             {"devices.ranks=1", "devices.threads=1", "data.eval=null", "checkpoint.every=0",
              R"(algorithm={"name": "grpo"})", R"(batch={"prompts": 2, "samples_per_prompt": 4})",
              R"(rewards.1={"name": "size", "type": "length", "unit": "characters", "weight": 0})"})
            start << "--set" << setting;
        QCOMPARE(QProcess::execute(QString::fromStdString(program_path("reins")), start + more), 0);
    }

private slots:
    void a_named_reward_is_a_column_that_sorts_and_a_filter() {
        const PrivateHome home;
        write_groups(WrittenRun("named"), 1);
        SamplesTab window;
        QVERIFY(window.shows("3 samples"));
        const QHeaderView* header = window.table()->horizontalHeader();
        const int tidy = header->logicalIndex(header->visualIndex(app::SampleTable::Reward) + 2);
        QCOMPARE(header->model()->headerData(tidy, Qt::Horizontal).toString(), "<b>tidy</b>");
        window.table()->sortByColumn(tidy, Qt::AscendingOrder);
        AWAIT_EQUAL(window.responses(), "response 1 response 2 response 0");
        QCOMPARE(header->model()->index(2, tidy).data().toDouble(), 2);

        QVERIFY(window.click("more filters") && window.type("reward correct filter", "<= 0.5"));
        QVERIFY(window.shows("2 of 3 samples"));
        QCOMPARE(window.responses(), "response 2 response 0");
        window.visible("filters")->close();
        QVERIFY(window.click("chip correct") && window.shows("3 samples"));
    }

    void an_open_sample_leaves_room_for_the_table_and_leads_to_its_group_and_back_to_the_newest() {
        const PrivateHome home;
        const WrittenRun written("groups");
        write_groups(written, 20);
        written.append(Stream::Events, to_line(make_event(20, "alert", "The reward may be hacked.")));
        SamplesTab window;
        QVERIFY(window.shows("60 samples") && !window.visible("jump to newest"));
        AWAIT(window.visible("alert"));
        QVERIFY(window.select_sample(30));
        AWAIT(window.visible("compare group"));
        QVERIFY(window.table()->viewport()->height() >= 6 * window.table()->rowHeight(0));

        QVERIFY(window.click("compare group"));
        AWAIT(window.visible("Response 3"));
        const auto* group = window.visible<QTableView>("Group side by side");
        QCOMPARE(row_of(group, 0), "correct | 1.00 | 0.50 | 0.00");
        QCOMPARE(row_of(group, 2), "Total reward | 1.00 | 0.60 | 0.20");
        QCOMPARE(row_of(group, 3), "Advantage | 1.00 | 0.00 | −1.00");
        QCOMPARE(window.visible<ui::LongText>("Response 1")->text(), "response 1");
        window.visible("Group")->close();

        QVERIFY(window.click_soon("jump to newest"));
        AWAIT(!window.visible("compare group") && !window.visible("jump to newest"));
        QCOMPARE(window.table()->rowAt(0), 0);
    }

    void typing_a_weight_shows_how_the_groups_would_be_reordered() {
        const PrivateHome home;
        write_groups(WrittenRun("preview"), 5);
        SamplesTab window;
        QVERIFY(window.shows("15 samples") && window.click_soon("reward weights"));
        QVERIFY(!window.visible("apply change") && !window.visible("fork with weights"));
        QVERIFY(window.type("rewards.1.weight", "0.2"));
        AWAIT_EQUAL(stat(window, "reordered groups"), "0 of 5");
        QVERIFY(window.type("rewards.1.weight", "1"));
        AWAIT_EQUAL(stat(window, "changed best"), "5 of 5");
        QCOMPARE(stat(window, "flipped advantages"), "10 of 15");
        const auto* group = window.visible<QTableView>("Example group");
        QCOMPARE(group->model()->headerData(0, Qt::Horizontal).toString(), "#1 → #3");
        QCOMPARE(row_of(group, 2), "Total reward | 1.00 | 0.60 → 1.50 | 0.20 → 2.00");
        QVERIFY(window.type("preview steps", "4-"));
        AWAIT_EQUAL(stat(window, "reordered groups"), "2 of 2");
        QVERIFY(window.type("rewards.1.weight", "x") && window.shows_text("A weight is not a number"));
    }

    void a_live_run_takes_the_new_weight_and_an_ended_one_forks_with_it() {
        const PrivateHome home;
        train_two_rewards({"--set", "steps=20000", "--detach"});
        SamplesTab window;
        AWAIT(window.run() != nullptr && window.run()->accepts_changes() &&
              !window.run()->config_text().isEmpty());
        window.press(Qt::Key_E);
        QVERIFY(window.type("rewards.1.weight", "-3"));
        QVERIFY(window.click("apply change"));
        AWAIT(window.shows_text("rewards.1.weight (size) changed from 0 to -3.0"));
        window.run()->checkpoint();
        AWAIT(window.run()->status()->checkpoint_step.value_or(INT_MAX) < window.run()->status()->step);
        window.run()->stop();
        AWAIT(!window.run()->is_live());

        QVERIFY(activate(&window));
        window.press(Qt::Key_2);
        QVERIFY(window.click_soon("reward weights"));
        QCOMPARE(window.visible<QLineEdit>("rewards.1.weight")->text().toDouble(), -3);
        QVERIFY(window.type("rewards.0.weight", "0.25") && window.click("fork with weights"));
        AWAIT(window.visible<ui::RunEditor>({}) &&
              !window.visible<ui::RunEditor>({})->draft().fork_parent().isEmpty());
        const app::ConfigDraft& draft = window.visible<ui::RunEditor>({})->draft();
        QVERIFY(draft.value("rewards[0].weight") == Json(0.25) &&
                draft.value("rewards[1].weight") == Json(-3));

        auto* checkpoints = window.visible<QComboBox>("fork checkpoint");
        const QSignalSpy replanned(window.findChild<ui::ForkStrip*>(), &ui::ForkStrip::plan_changed);
        QVERIFY(checkpoints->count() > 1);
        QTest::keyClick(checkpoints, checkpoints->currentIndex() == 0 ? Qt::Key_Down : Qt::Key_Up);
        AWAIT(!replanned.isEmpty());
        QVERIFY(draft.value("rewards[0].weight") == Json(0.25));
    }
};

REINS_TEST_SUITE(RewardWeightsTest)
#include "reward_weights_test.moc"
