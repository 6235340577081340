// The run list, the remembered layout, forks, and a watched TRL job, through the real window.
#include <QAbstractItemModelTester>
#include <QListView>
#include <QProcess>
#include <QSplitter>
#include <QTabWidget>

#include "app/run/attached_run.h"
#include "base/json/json_lines.h"
#include "schema/config/config_file.h"
#include "schema/run/run_summary.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/metric_card.h"
#include "ui/run/run_view.h"

using namespace reins;
using namespace reins::test;

class RunListTest : public QObject {
    Q_OBJECT

    static QStringList names(const DrivenWindow& window) {
        QStringList all;
        const QAbstractItemModel* model = window.seen<QListView>("runs")->model();
        for (int row = 0; row < model->rowCount(); ++row) all << model->index(row, 0).data().toString();
        return all;
    }

    static QString shown(const DrivenWindow& window) {
        return window.run() ? window.run()->name() : QString();
    }

    // A dialog leaves no window active on the offscreen platform.
    static bool press_in_list(DrivenWindow& window, Qt::Key key) {
        if (!activate(&window)) return false;
        window.press(Qt::Key_L);
        QTest::keyClick(QApplication::focusWidget(), key);
        return true;
    }

    static Json metrics_line(const RunFolder& run, int step) {
        for (const FileLine& line : read_lines(run.stream(Stream::Metrics), 0, INT64_MAX)) {
            if (Json record = Json::parse(line.text); record.at("step") == step) return record;
        }
        return {};
    }

private slots:
    void runs_are_filtered_and_ticked_without_leaving_the_shown_one() {
        const PrivateHome home;
        const WrittenRun failed("math", RunState::Failed, 1);
        const WrittenRun noted("chat", RunState::Finished, 2);
        const WrittenRun newest("code", RunState::Finished, 3);
        write_label(noted.folder, {"", "Higher KL"});
        DrivenWindow window;
        auto* runs = window.findChild<app::RunList*>();
        const QAbstractItemModelTester tester(runs);
        QTRY_COMPARE_WITH_TIMEOUT(names(window), QStringList({"code", "chat", "math"}), kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(shown(window), "code", kPatienceMs);

        int changes = 0;
        connect(runs, &app::RunList::checked_changed, this, [&] { ++changes; });
        auto* list = window.seen<QListView>("runs");
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {},
                          list->visualRect(runs->index(2)).topLeft() + QPoint(14, 16));
        QVERIFY(press_in_list(window, Qt::Key_Space));
        QCOMPARE(changes, 2);
        QCOMPARE(shown(window), "code");

        QTest::keyClick(&window, Qt::Key_L, Qt::ControlModifier | Qt::ShiftModifier);
        QTest::keyClicks(QApplication::focusWidget(), "failed kl");
        QVERIFY(window.says("No run matches"));
        QVERIFY(window.type("run filter", "kl finished"));
        QCOMPARE(names(window), QStringList{"chat"});
        QCOMPARE(shown(window), "code");
        QCOMPARE(runs->checked().at(0).folder, failed.path());
        QCOMPARE(runs->checked().at(1).folder, newest.path());
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
        QCOMPARE(shown(window), "chat");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Escape);
        QCOMPARE(names(window).size(), 3);
        QVERIFY(window.click("untick runs"));
        QVERIFY(runs->checked().empty());
    }

    void a_folder_from_elsewhere_stays_listed_with_its_new_name_and_notes() {
        const PrivateHome home;
        const WrittenRun far("../far");
        {
            DrivenWindow window(far.path());
            QTRY_COMPARE_WITH_TIMEOUT(names(window), QStringList{"far"}, kPatienceMs);
            QTest::keyClick(&window, Qt::Key_F2);
            QVERIFY(window.type("run name", "-<b>best") && window.type("run notes", "two\nlines"));
            QVERIFY(window.click("confirm"));
            QTRY_VERIFY_WITH_TIMEOUT(!window.seen("confirm") && window.says("-<b>best"), kPatienceMs);
        }
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(shown(window), "-<b>best", kPatienceMs);
        QCOMPARE(read_label(far.folder).notes, "two\nlines");
        window.findChild<QAction*>("forget run")->trigger();
        QTRY_VERIFY_WITH_TIMEOUT(names(window).isEmpty() && window.run() == nullptr, kPatienceMs);
        QVERIFY(far.folder.holds_run());
    }

    void a_run_goes_to_the_trash_only_when_it_has_ended_and_after_a_warning() {
        const PrivateHome home;
        const WrittenRun user("user", RunState::Stopped, 1);
        WrittenRun model("model", RunState::Running, 2);
        write_file_atomically(user.folder.config(), R"({"policy": {"model": "model"}})");
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.seen<QListView>("runs")->currentIndex().isValid(), kPatienceMs);
        QVERIFY(press_in_list(window, Qt::Key_Delete));
        QTRY_VERIFY_WITH_TIMEOUT(window.says("Stop it first"), kPatienceMs);

        model.publish(RunState::Finished);
        for (const char* answer : {"cancel", "confirm"}) {
            QVERIFY(press_in_list(window, Qt::Key_Delete));
            QTRY_VERIFY_WITH_TIMEOUT(window.says("The run user uses its model"), kPatienceMs);
            QVERIFY(model.folder.holds_run());
            QVERIFY(window.click(answer));
        }
        QTRY_COMPARE_WITH_TIMEOUT(names(window), QStringList{"user"}, kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(shown(window), "user", kPatienceMs);
        QVERIFY(RunFolder(home.path("XDG_DATA_HOME/Trash/files/model").toStdString()).holds_run());
    }

    void the_layout_is_remembered() {
        const PrivateHome home;
        const WrittenRun run("any");
        // From 224. Qt adds the 2 pixels by which a handle without width reaches over its neighbour.
        constexpr int dragged_width = 224 - 12 - 2;
        {
            DrivenWindow window;
            QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "finished", kPatienceMs);
            QSplitterHandle* handle = window.seen<QSplitter>("sidebar")->handle(1);
            const QPoint grip = handle->rect().center();
            QTest::mousePress(handle, Qt::LeftButton, {}, grip);
            QTest::mouseMove(handle, grip + QPoint(-12, 0));
            QTest::mouseRelease(handle, Qt::LeftButton, {}, grip);
            QCOMPARE(window.seen<QSplitter>("sidebar")->sizes().front(), dragged_width);
            window.press(Qt::Key_3);
            window.resize(1200, 640);
            QVERIFY(window.close());
        }
        ui::MainWindow window;
        window.open();
        window.show();
        QCOMPARE(window.height(), 640);
        QTRY_VERIFY_WITH_TIMEOUT(window.findChild<ui::RunView*>(), kPatienceMs);
        QCOMPARE(window.findChild<QSplitter*>("sidebar")->sizes().front(), dragged_width);
        QCOMPARE(window.findChild<ui::RunView*>()->findChild<QTabWidget*>()->currentIndex(),
                 ui::RunView::Ranks);
    }

    void a_fork_starts_before_the_chosen_step_with_what_was_changed_in_the_form() {
        const PrivateHome home;
        QStringList train{"train", "offline"};
        for (const char* setting : {"steps=5", "checkpoint.every=2", "batch.prompts=4", "devices.ranks=1",
                                    "devices.threads=1", "eval.every=0"})
            train << "--set" << setting;
        QCOMPARE(QProcess::execute(program_path("reins").c_str(), train), 0);
        const RunFolder parent = known_runs().at(0);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && window.run()->history().last_step() == 5, kPatienceMs);
        const auto fork_at = [&](int step) {
            window.findChild<ui::RunView*>()->show_step_on_curves(step);
            QTest::keyClick(&window, Qt::Key_K, Qt::ControlModifier | Qt::ShiftModifier);
        };
        fork_at(2);
        QTRY_VERIFY_WITH_TIMEOUT(
            window.says("no checkpoint before step 2. Its first checkpoint is at step 2"), kPatienceMs);
        fork_at(4);
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("fork checkpoint"), kPatienceMs);
        QCOMPARE(window.seen<QComboBox>("fork checkpoint")->currentText(), "step 2");
        QVERIFY(window.says("These cannot change: policy.model") && !window.seen("queue"));

        QVERIFY(window.type("policy.trainable_layers", "1"));
        QVERIFY(window.says("A fork cannot change this setting"));
        QVERIFY(window.type("policy.trainable_layers", "") &&
                !window.says("A fork cannot change this setting"));
        QVERIFY(window.type("optimizer.lr", "0.02") && window.type("rewards[0].pattern", "[0-9]"));
        QVERIFY(window.click("start"));
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "finished", kPatienceMs);

        const RunFolder fork(window.run()->folder().toStdString());
        Json expected = read_json_file(parent.config());
        set_value(expected, "optimizer.lr", 0.02);
        set_value(expected, "rewards[0].pattern", "[0-9]");
        QCOMPARE(read_json_file(fork.config()).dump(), expected.dump());
        QCOMPARE(metrics_line(fork, 2).dump(), metrics_line(parent, 2).dump());
        QCOMPARE(metrics_line(fork, 3).at("optimizer/lr").get<double>(), 0.02);
    }

    void a_real_trl_job_appears_live_with_the_values_of_its_own_log() {
        const PrivateHome home;
        qputenv("OMP_NUM_THREADS", "1");
        DrivenWindow window;
        QProcess job;
        job.setProcessChannelMode(QProcess::ForwardedErrorChannel);
        job.start(REINS_TEST_PYTHON, {"-B", REINS_SOURCE_DIR "/tests/trl_job.py", home.path("trl"), "gate"});
        qunsetenv("OMP_NUM_THREADS");
        QTRY_VERIFY_WITH_TIMEOUT(!names(window).isEmpty() || job.state() == QProcess::NotRunning,
                                 3 * kPatienceMs);
        QCOMPARE(names(window), QStringList{"tiny-grpo"});
        QVERIFY(press_in_list(window, Qt::Key_Home));
        const auto drawn = [&] {
            const auto* card = window.seen<ui::MetricCard>("reward/mean");
            return card != nullptr ? card->drawn_steps() : QList<int>();
        };
        QTRY_COMPARE_WITH_TIMEOUT(drawn(), QList<int>({1, 2}), kPatienceMs);
        QCOMPARE(window.mark("run state"), "running");
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->status()->ranks.at(0).heartbeat.phase, "reward", kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->samples().rowCount(), 2 * 8 + 8, kPatienceMs);
        QVERIFY(window.says("Reins only watches: TRL's GRPOTrainer") && !window.seen("stop"));
        for (const char* action : {"pause", "checkpoint", "stop", "fork"})
            QVERIFY2(!window.findChild<QAction*>(action)->isEnabled(), action);

        write_file_atomically(home.path("trl/go").toStdString(), "");
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "finished", kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(drawn(), QList<int>({1, 2, 3, 4}), kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(job.state(), QProcess::NotRunning, kPatienceMs);
        int compared = 0;
        for (const Json& entry : read_json_file(home.path("trl/log.json").toStdString())) {
            for (const auto& [theirs, ours] : {std::pair{"reward", "reward/mean"},
                                               {"loss", "loss/total"},
                                               {"kl", "kl/token"},
                                               {"eval_reward", "eval/reward/mean"}}) {
                if (!entry.contains(theirs)) continue;
                QCOMPARE(window.run()->history().series(ours).value_at(entry.at("step").get<int>()),
                         std::optional(entry.at(theirs).get<double>()));
                ++compared;
            }
        }
        QCOMPARE(compared, 3 * 4 + 2);
    }
};

std::unique_ptr<QObject> run_list_suite() {
    return std::make_unique<RunListTest>();
}

#include "run_list_test.moc"
